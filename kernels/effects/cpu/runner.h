// Runs a kernel. Each thread that calls ls_run takes blocks until none is left.
#pragma once
#include <lightstudio/signature.h>

#include "maths.h"

static thread_local uint3 threadIdx, blockIdx, blockDim, gridDim;

namespace ls_entry {

struct Launch {
  uint3 grid, block;
  unsigned long long next_block;
};

template <auto Kernel, class... Parameters> struct Arguments {
  void* const* rest;

  template <class... Taken> void run(Launch& launch, Taken... taken) const {
    const uint3 grid = gridDim = launch.grid, block = blockDim = launch.block;
    // A run of blocks at a time, so that threads do not write to one line of the cache.
    constexpr unsigned long long RUN = 16;
    unsigned long long count = 1ull * grid.x * grid.y * grid.z, step = count > 64 * RUN ? RUN : 1;
    for (;;) {
      auto first = __atomic_fetch_add(&launch.next_block, step, __ATOMIC_RELAXED);
      if (first >= count) return;
      for (auto index = first; index < first + step && index < count; index++) {
        blockIdx = {unsigned(index % grid.x), unsigned(index / grid.x % grid.y),
                    unsigned(index / grid.x / grid.y)};
        for (unsigned z = 0; z < block.z; z++) {
          for (unsigned y = 0; y < block.y; y++) {
            for (unsigned x = 0; x < block.x; x++) {
              threadIdx = {x, y, z};
              Kernel(taken...);
            }
          }
        }
      }
    }
  }
};

template <auto Kernel, class Next, class... Later> struct Arguments<Kernel, Next, Later...> {
  void* const* rest;

  template <class... Taken> void run(Launch& launch, Taken... taken) const {
    alignas(Next) char next[sizeof(Next)];
    memcpy(next, *rest, sizeof next);
    Arguments<Kernel, Later...>{rest + 1}.run(launch, taken..., *reinterpret_cast<Next*>(next));
  }
};

template <auto Kernel, class... Parameters>
void run(void (*)(Parameters...), Launch* launch, void* const* arguments) {
  Arguments<Kernel, Parameters...>{arguments}.run(*launch);
}

} // namespace ls_entry

#define LS_EXPORT_RUNNER(kernel)                                                                   \
  extern "C" __attribute__((flatten)) void ls_run(ls_entry::Launch* ls_launch,                     \
                                                  void* const* ls_arguments) {                     \
    ls_entry::run<kernel>(kernel, ls_launch, ls_arguments);                                        \
  }
