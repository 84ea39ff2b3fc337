// Writes the tracer's ranking: a million points on a torus, of which every prefix is blue noise.
// Each point is the farthest from all earlier ones among some candidates (Mitchell, 1991), which
// keeps points apart. Each candidate is the least crowded of some random places, which evens out
// their number over larger areas.
// It runs once, in the build. Integers alone decide, so every machine writes the same file, and
// every traced picture depends on it: it must never change.
#include <stdio.h>

#include <vector>

#include "../lightstudio.h"
#include "../shared/exact.h"

namespace {

constexpr int CANDIDATES = 16, PLACES_PER_CANDIDATE = 4;
constexpr int CROWD_RADIUS = 7; // cells
constexpr int CROWD_WIDTH = 2 * CROWD_RADIUS + 1;

struct Place {
  uint16_t x, y;
};

// How much a point crowds each cell around it.
struct Weights {
  int rows[CROWD_WIDTH][CROWD_WIDTH];

  Weights() {
    for (int dy = -CROWD_RADIUS; dy <= CROWD_RADIUS; dy++) {
      for (int dx = -CROWD_RADIUS; dx <= CROWD_RADIUS; dx++) {
        int closeness = ls::at_least(CROWD_RADIUS * CROWD_RADIUS - dx * dx - dy * dy, 0);
        rows[dy + CROWD_RADIUS][dx + CROWD_RADIUS] = closeness * closeness * closeness;
      }
    }
  }
};
const Weights WEIGHTS;

// A grid with four to sixteen cells per point, and at most one point in a cell.
class Neighbours {
public:
  explicit Neighbours(int bits) : bits(bits), cells(size_t(1) << 2 * bits), crowd(cells.size()) {}

  int capacity() const { return 1 << (2 * bits - 2); }
  bool taken(Place place) const {
    return cells[index(place.x >> shift(), place.y >> shift())].used;
  }
  int crowding(Place place) const { return crowd[index(place.x >> shift(), place.y >> shift())]; }

  void add(Place place) {
    int x = place.x >> shift(), y = place.y >> shift();
    cells[index(x, y)] = {place, true};
    int left = x - CROWD_RADIUS, top = y - CROWD_RADIUS;
    bool wraps = left < 0 || left + CROWD_WIDTH > 1 << bits;
    for (int row = 0; row < CROWD_WIDTH; row++) {
      const int* weights = WEIGHTS.rows[row];
      if (wraps) {
        for (int at = 0; at < CROWD_WIDTH; at++) crowd[index(left + at, top + row)] += weights[at];
      } else {
        int* run = &crowd[index(left, top + row)];
        for (int at = 0; at < CROWD_WIDTH; at++) run[at] += weights[at];
      }
    }
  }

  // The grids outgrow the caches, and most of the time would go on waiting for memory.
  void prefetch_crowding(Place place) const {
    __builtin_prefetch(&crowd[index(place.x >> shift(), place.y >> shift())]);
  }
  void prefetch_cells(Place place) const {
    for (int dy = -1; dy <= 1; dy++) {
      __builtin_prefetch(&cells[index(place.x >> shift(), (place.y >> shift()) + dy)]);
    }
  }

  // The squared distance to the nearest point, or anything up to `beaten` once it is no more.
  int64_t clearance(Place place, int64_t beaten) const {
    int64_t nearest = INT64_MAX;
    for (int ring = 0; ring <= 1 << (bits - 1) && nearest > beaten; ring++) {
      for (int dy = -ring; dy <= ring; dy++) {
        for (int dx = -ring; dx <= ring; dx += dy == -ring || dy == ring ? 1 : 2 * ring) {
          const Cell& cell = cells[index((place.x >> shift()) + dx, (place.y >> shift()) + dy)];
          int64_t across = int16_t(cell.place.x - place.x), down = int16_t(cell.place.y - place.y);
          nearest = ls::at_most(cell.used ? across * across + down * down : INT64_MAX, nearest);
        }
      }
      int64_t searched = int64_t(ring) << shift();
      if (nearest <= searched * searched) break;
    }
    return nearest;
  }

private:
  struct Cell {
    Place place;
    bool used;
  };

  int shift() const { return 16 - bits; }
  size_t index(int x, int y) const {
    int wrap = (1 << bits) - 1;
    return size_t((y & wrap) << bits | (x & wrap));
  }

  int bits;
  std::vector<Cell> cells;
  std::vector<int> crowd;
};

Place drawn_place(uint32_t draw) {
  uint32_t word = ls::random_word(0, draw, 0);
  return {uint16_t(word), uint16_t(word >> 16)};
}

Place uncrowded_place(const Neighbours& neighbours, uint32_t& draws) {
  uint32_t best = draws;
  int least = INT32_MAX;
  for (int tried = 0; tried < PLACES_PER_CANDIDATE; tried++, draws++) {
    neighbours.prefetch_crowding(drawn_place(draws + CANDIDATES * PLACES_PER_CANDIDATE));
    int crowding = neighbours.crowding(drawn_place(draws));
    best = crowding < least ? draws : best;
    least = ls::at_most(crowding, least);
  }
  return drawn_place(best);
}

Place next_point(const Neighbours& neighbours, uint32_t& draws) {
  Place candidates[CANDIDATES], best{};
  for (Place& place : candidates)
    neighbours.prefetch_cells(place = uncrowded_place(neighbours, draws));
  int64_t widest = 0;
  for (int tried = 0; tried < CANDIDATES || widest == 0; tried++) {
    Place place = tried < CANDIDATES ? candidates[tried] : uncrowded_place(neighbours, draws);
    int64_t clearance = neighbours.taken(place) ? 0 : neighbours.clearance(place, widest);
    if (clearance > widest) {
      widest = clearance;
      best = place;
    }
  }
  return best;
}

std::vector<Place> rank_points() {
  std::vector<Place> points;
  uint32_t draws = 0;
  for (int bits = 2; points.size() < LS_MAX_POINTS; bits++) {
    Neighbours neighbours(bits);
    for (Place point : points) neighbours.add(point);
    while (int(points.size()) < neighbours.capacity()) {
      points.push_back(next_point(neighbours, draws));
      neighbours.add(points.back());
    }
  }
  return points;
}

} // namespace

int main(int count, char** arguments) {
  if (count != 2) {
    fputs("usage: make_ranking OUT\n", stderr);
    return 2;
  }
  std::vector<uint8_t> bytes;
  for (Place point : rank_points()) {
    bytes.insert(bytes.end(), {uint8_t(point.x), uint8_t(point.x >> 8), uint8_t(point.y),
                               uint8_t(point.y >> 8)});
  }
  FILE* file = fopen(arguments[1], "wb");
  if (!file || fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size() || fclose(file) != 0) {
    perror(arguments[1]);
    return 1;
  }
  return 0;
}
