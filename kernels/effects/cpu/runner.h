// Runs a kernel. Each thread that calls ls_run takes runs of a row until none is left. A run is a
// plain loop around the inlined kernel, which the compiler vectorises where it can prove that safe.
#pragma once
#include <lightstudio/signature.h>

#include "images.h"

namespace ls_entry {

constexpr int LONGEST_SIDE = (1 << 15) - 1;

// host.py mirrors this.
struct Launch {
  uint3 grid, block;
  int width, height; // of its area: the first image, or else the first output
  unsigned long long next_run;
  ls_host::Image* images;
};

// What each argument is. A role of 0 or more is an image's index. An argument that equals a side of
// the area is passed as that side, so that the kernel's own test of its bounds folds away.
enum { PLAIN = -1, WIDTH = -2, HEIGHT = -3 };
constexpr int ROLES[] = {LS_ROLES PLAIN};

// Each thread index is a difference, so that the kernel's sum of the two folds to x or y.
inline void go_to(uint3 grid, uint3 block, uint3 which, int x, int y, unsigned z, bool is_inside) {
  gridDim = {grid.x, grid.y, grid.z};
  blockDim = {block.x, block.y, block.z};
  blockIdx = {which.x, which.y, which.z};
  threadIdx = {x - which.x * block.x, y - which.y * block.y, z - which.z * block.z};
  ls_host::is_inside = is_inside;
  ls_host::own_x = x;
  ls_host::own_y = y;
}

// Everything is passed by value, since the folding must come before the loops are transformed.
template <auto Kernel, class... Taken>
void run_threads(Launch& launch, int width, int height, Taken... taken) {
  using Count = unsigned long long;
  const uint3 grid = launch.grid, block = launch.block;
  // A run is a whole line of threads, unless that would leave too few runs to share out.
  const Count rows = 1ull * grid.y * block.y, lines = rows * grid.z * block.z;
  const Count blocks = lines >= 32 ? grid.x : grid.x * lines / 256 + 1;
  const Count runs_in_line = (grid.x + blocks - 1) / blocks;
  for (;;) {
    const Count run = __atomic_fetch_add(&launch.next_run, 1, __ATOMIC_RELAXED);
    const Count line = run / runs_in_line, first_block = run % runs_in_line * blocks;
    if (line >= lines) return;
    const int y = int(line % rows);
    const unsigned z = unsigned(line / rows);
    const Count first = first_block * block.x, end = min(first_block + blocks, grid.x) * block.x;
    unsigned block_x = unsigned(first_block), block_y = unsigned(y) / block.y;
    __asm__("" : "+r"(block_y)); // or GCC would turn its difference into a remainder
    Count next = first;
    if (first == 0 && end >= 1ull * width && y >= 0 && y < height) {
      for (int x = 0; x < width; x++) {
        go_to(grid, block, {block_x, block_y, z / block.z}, x, y, z, true);
        Kernel(taken...);
        block_x += x - block_x * block.x + 1 == block.x;
      }
      next = width;
    }
    for (block_x = unsigned(next / block.x); next < end; next++) {
      go_to(grid, block, {block_x, block_y, z / block.z}, int(next), y, z, false);
      Kernel(taken...);
      block_x += unsigned(next) - block_x * block.x + 1 == block.x;
    }
  }
}

template <auto Kernel, class... Parameters> struct Arguments {
  void* const* all;

  template <class... Taken> void run(Launch& launch, int width, int height, Taken... taken) const {
    run_threads<Kernel>(launch, width, height, taken...);
  }
};

template <auto Kernel, class Next, class... Later> struct Arguments<Kernel, Next, Later...> {
  void* const* all;

  template <class... Taken> void run(Launch& launch, int width, int height, Taken... taken) const {
    constexpr int ROLE = ROLES[sizeof...(Taken)];
    alignas(Next) char next[sizeof(Next)];
    if constexpr (ROLE >= 0) {
      const unsigned long long handle = ls_host::FIRST_HANDLE + ROLE;
      memcpy(next, &handle, sizeof next);
    } else if constexpr (ROLE == PLAIN) {
      memcpy(next, all[sizeof...(Taken)], sizeof next);
    } else {
      const int side = ROLE == WIDTH ? width : height;
      memcpy(next, &side, sizeof next);
    }
    Arguments<Kernel, Later...>{all}.run(launch, width, height, taken...,
                                         *reinterpret_cast<Next*>(next));
  }
};

template <auto Kernel, class... Parameters>
void run(void (*)(Parameters...), Launch* launch, void* const* arguments) {
  for (int index = 0; index <= ls_host::IMAGE_COUNT; index++) {
    const ls_host::Image& given = launch->images[index];
    ls_host::images[index] = {given.rows, given.width, given.height, ls_host::NONE};
  }
  // The masks tell the compiler that y * width + x cannot wrap.
  Arguments<Kernel, Parameters...>{arguments}.run(*launch, launch->width & LONGEST_SIDE,
                                                  launch->height & LONGEST_SIDE);
  for (int index = 0; index <= ls_host::IMAGE_COUNT; index++) {
    if (int fault = ls_host::images[index].fault)
      __atomic_store_n(&launch->images[index].fault, fault, __ATOMIC_RELAXED);
  }
}

} // namespace ls_entry

#define LS_EXPORT_RUNNER(kernel)                                                                   \
  extern "C" __attribute__((flatten)) void ls_run(ls_entry::Launch* ls_launch,                     \
                                                  void* const* ls_arguments) {                     \
    ls_entry::run<kernel>(kernel, ls_launch, ls_arguments);                                        \
  }
