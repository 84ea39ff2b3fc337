// Points in a transition. A point's route through a flow is worked out once, as a few stops, and
// each frame reads a curve through them. Points fly in screen space, after projection, so that any
// two cameras work together.
#pragma once
#include "motion.h"

namespace ls {

constexpr int STEPS_PER_STOP = 3;

// It makes the front of a transition ragged.
LS_SHARED float smooth_noise(const ls_wave* waves, Vec3 place) {
  float noise = 0.0f;
  LS_UNROLL
  for (int i = 0; i < LS_WAVES; i++)
    noise += wave(1.7f * dot(place, vec3(waves[i].turns)) - waves[i].phase);
  return noise * (1.0f / float(LS_WAVES));
}

struct Route {
  ls_route_args args;

  LS_SHARED Vec3 start_of(int index) const {
    int count = args.cloud.count;
    Vec3 own = load_planes(args.cloud.planes, count, index);
    // Partners share a route: the one from half way between them.
    Vec3 partner = load_planes(args.partners ? args.partners : args.cloud.planes, count, index);
    return (on_picture(own, args.eye) + on_picture(partner, args.eye)) *
           (Vec3{0.5f, -0.5f, -0.5f * args.depth} * args.zoom);
  }

  LS_SHARED Vec3 wind_at(Vec3 start) const {
    Vec3 outwards =
        Vec3{start.x, start.y, 0.0f} * (1.0f / sqrtf(square(start.x) + square(start.y) + 0.1f));
    return vec3(args.wind) + outwards * args.wind[3];
  }

  LS_SHARED Vec3 stepped(Vec3 place, Vec3 wind) const {
    return place + (flow_at(args.waves, place) + wind) * (1.0f / (LS_ROUTE_STOPS * STEPS_PER_STOP));
  }

  LS_SHARED void operator()(int index) const {
    int count = args.cloud.count;
    Vec3 start = start_of(index), place = start, wind = wind_at(start);
    LS_UNROLL
    for (int stop = 0; stop < LS_ROUTE_STOPS; stop++) {
      LS_UNROLL
      for (int step = 0; step < STEPS_PER_STOP; step++) place = stepped(place, wind);
      store_planes(args.routes + 3 * stop * count, count, index, place - start);
    }
    args.routes[3 * LS_ROUTE_STOPS * count + index] = smooth_noise(args.waves, start);
  }
};

// The polynomial through the origin and the stops, for `share` from 0 to 1.
LS_SHARED Vec3 along_route(const ls_draw_args& draw, PointRef ref, float share) {
  int count = ref.buffers.cloud.count;
  Vec3 offset = grey(0.0f);
  float at = share * float(LS_ROUTE_STOPS);
  LS_UNROLL
  for (int stop = 1; stop <= LS_ROUTE_STOPS; stop++) {
    float weight = draw.flight.reach;
    LS_UNROLL
    for (int other = 0; other <= LS_ROUTE_STOPS; other++) {
      if (other != stop) weight *= (at - float(other)) * (1.0f / float(stop - other));
    }
    const float* planes = ref.buffers.routes + 3 * (stop - 1) * count;
    offset = offset + load_planes(planes, count, ref.index) * weight;
  }
  return offset;
}

// From the screen's centre, in its units.
LS_SHARED Vec3 on_screen(const ls_screen& screen, float x, float y) {
  return Vec3{x - screen.centre[0], y - screen.centre[1], 0.0f} * (1.0f / screen.unit);
}

LS_SHARED float depth_of(const ls_flight& flight, Vec3 position) {
  return dot(position, vec3(flight.depth)) + flight.depth[3];
}

// When the front reaches a place, from 0 to 1. `delay_noise` is from -1 to 1.
LS_SHARED float delay_at(const ls_flight& flight, Vec3 place, float z, float delay_noise) {
  float front = dot({place.x, place.y, z}, vec3(flight.front)) +
                sqrtf(dot(place, place)) * flight.front[3] + flight.front[4];
  return saturate(mix(saturate(front), 0.5f + 0.5f * delay_noise, flight.ragged));
}

// A point waits for the front, then takes as long as every other point.
LS_SHARED float progress_after(const ls_flight& flight, float delay) {
  // Written so that both ends are exact.
  float early = at_least(flight.away - flight.spread * delay, 0.0f);
  float late = at_least(1.0f - flight.away - flight.spread * (1.0f - delay), 0.0f);
  return early / (early + late);
}

LS_SHARED float own_progress(const ls_flight& flight, Vec3 place, float z, float delay_noise) {
  return progress_after(flight, delay_at(flight, place, z, delay_noise));
}

constexpr float NOISE_GAIN = 1.6f;

LS_SHARED float smooth_noise_of(PointRef ref) {
  return ref.buffers.routes[3 * LS_ROUTE_STOPS * ref.buffers.cloud.count + ref.index];
}

LS_SHARED float delay_noise_of(PointRef ref, uint32_t word) {
  return NOISE_GAIN * smooth_noise_of(ref) + 0.22f * bell(word);
}

// How much of a place is artwork or a warp. It falls to 0 just as the points there leave.
LS_SHARED float settled_share(const ls_flight& flight, float delay) {
  return smoothstep(0.0f, flight.lead, flight.spread * delay - flight.away);
}

LS_SHARED float settled_share(const ls_flight& flight, Vec3 place, float noise) {
  return settled_share(flight, delay_at(flight, place, 0.0f, NOISE_GAIN * noise));
}

template <int Kind> struct HideSettled {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Vec3 place = on_screen(draw.screen, state.splat.x, state.splat.y);
    // Artwork fades in sRGB, so its light grows about as this square does. A photo's points lie
    // under it, and stay until it covers them.
    float hidden = square(draw.settle * settled_share(draw.flight, place, smooth_noise_of(ref)));
    fade<Kind>(state.splat, 1.0f - (Kind == LS_STYLE_PHOTO ? square(square(hidden)) : hidden));
  }
};

// An offset in depth brings perspective and blur of its own, even where the lens has none.
template <int Kind> LS_SHARED void displace(const ls_draw_args& draw, Splat& splat, Vec3 offset) {
  float nearer = 1.0f / at_least(1.0f + 0.3f * offset.z, 0.3f) - 1.0f, unit = draw.screen.unit;
  Vec3 shift = (offset + (on_screen(draw.screen, splat.x, splat.y) + offset) * nearer) * unit;
  splat.x += shift.x;
  splat.y += shift.y;
  splat.blur += 0.05f * unit * square(nearer) / (fabsf(nearer) + 0.1f);
  // A photo's points lose their even spacing, and need more width to leave no pinholes.
  if (Kind == LS_STYLE_PHOTO)
    splat.variance *= 1.0f + 4.0f * saturate(4000.0f * dot(offset, offset));
}

// Near 1 for the few points that become embers (bright sparks), and near 0 for the rest.
template <int Kind> LS_SHARED float ember(uint32_t word) {
  return Kind == STARS ? 0.5f : 0.003f / (uniform(word * 0x9e3779b1u) + 0.003f);
}

// Most points keep to the flow, which draws fine threads. Embers stray from it.
template <int Kind> LS_SHARED Vec3 route_jitter(uint32_t word) {
  return in_cloud(word) * Vec3{1.0f, 1.0f, 3.0f} * (0.035f + 0.7f * ember<Kind>(word));
}

// Points warm as they fly, and much of their light gathers in the embers.
template <int Kind>
LS_SHARED void add_flight_glow(const ls_flight& flight, Splat& splat, float heat, uint32_t word) {
  // A photo has no tone curve, so it would clip.
  heat *= Kind == LS_STYLE_PHOTO ? 0.3f : 1.0f;
  float mean = (splat.power.x + splat.power.y + splat.power.z) * (1.0f / 3.0f),
        rare = ember<Kind>(word);
  // Where embers replace a point's colour, even a black point glows.
  if (Kind == LS_STYLE_PHOTO) mean = at_least(mean, -flight.own_ember * splat.coverage);
  Vec3 warm = splat.power * at_least(1.0f + flight.own_ember * heat * (1.0f + 4.0f * rare), 0.1f) +
              vec3(flight.ember) * (mean * heat * (1.0f + 4.0f * rare));
  float gained = Kind == LS_STYLE_LIGHT ? 30.0f * rare - 0.45f : Kind == STARS ? 1.0f : 0.0f;
  splat.power = warm * (1.0f + gained * at_most(heat, 1.0f));
}

template <int Kind> struct Fly {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    Point point = load_point(ref);
    Splat& splat = state.splat;
    uint32_t first = random_word(draw.flight.seed, point.rank, FLIGHT), second = scramble(first),
             third = scramble(second);
    float t = own_progress(draw.flight, on_screen(draw.screen, splat.x, splat.y),
                           depth_of(draw.flight, point.position), delay_noise_of(ref, first));
    float travel = t * t * (2.0f - t) * (0.35f + 0.65f * square(uniform(second)));
    displace<Kind>(draw, splat,
                   along_route(draw, ref, travel) +
                       route_jitter<Kind>(third) * (draw.flight.reach * travel * t));
    add_flight_glow<Kind>(draw.flight, splat, draw.flight.glow * smoothstep(0.0f, 0.4f, t), third);
    float life = 0.7f + 0.3f * uniform(second << 16);
    fade<Kind>(splat, 1.0f - smoothstep(0.55f * life, life, t));
  }
};

// A point and its partner fly the same curve, and one fades into the other on the way.
template <int Kind> struct Morph {
  LS_SHARED void operator()(const ls_draw_args& draw, PointRef ref, PointState& state) const {
    const ls_flight& flight = draw.flight;
    Splat& splat = state.splat;
    Vec3 own = load_point(ref).position,
         partner = load_planes(ref.buffers.partners, ref.buffers.cloud.count, ref.index);
    Projection goal = project(flight.other, partner, 1.0f);
    uint32_t pair = bits_of(own.x) ^ bits_of(partner.x);
    uint32_t first = random_word(flight.seed, pair, FLIGHT), second = scramble(first),
             third = scramble(second);
    Vec3 middle = on_screen(draw.screen, 0.5f * (splat.x + goal.x), 0.5f * (splat.y + goal.y));
    float t = own_progress(flight, middle, 0.5f * (depth_of(flight, own) + partner.z),
                           flight.forwards * delay_noise_of(ref, first));
    float gone = t * t * (3.0f - 2.0f * t), arc = 4.0f * gone * (1.0f - gone);

    float dx = goal.x - splat.x, dy = goal.y - splat.y,
          bend = 0.16f * flight.forwards * arc * flight.reach;
    splat.x += dx * gone - dy * bend;
    splat.y += dy * gone + dx * bend;
    splat.blur = mix(splat.blur, at_most(goal.blur, draw.screen.unit), gone);
    float travel = arc * (0.35f + 0.65f * square(square(uniform(second))));
    displace<Kind>(draw, splat,
                   along_route(draw, ref, travel) +
                       route_jitter<Kind>(third) * (0.6f * flight.reach * travel));
    add_flight_glow<Kind>(draw.flight, splat, flight.glow * arc, third);
    fade<Kind>(splat, 1.0f - smoothstep(0.2f, 0.8f, gone));
  }
};

} // namespace ls
