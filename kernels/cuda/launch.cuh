// The host's side: errors, launching, and scratch that only the library can size.
#pragma once
#include <stdexcept>
#include <string>

#include "block.cuh"

namespace ls {

inline void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();
  throw std::runtime_error(std::string(cudaGetErrorName(status)) + ": " +
                           cudaGetErrorString(status));
}

template <class Kernel> void allow_most_shared(Kernel kernel) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, MOST_SHARED));
}

struct Queue {
  cudaStream_t stream;
  bool starts_early; // the kernels were built with await_turn

  template <class Kernel, class... Args>
  void launch(Kernel kernel, dim3 blocks, dim3 threads, const Args&... args) const {
    launch_sharing(0, kernel, blocks, threads, args...);
  }

  // With `bytes` of shared_memory().
  template <class Kernel, class... Args>
  void launch_sharing(size_t bytes, Kernel kernel, dim3 blocks, dim3 threads,
                      const Args&... args) const {
    if (blocks.x == 0 || blocks.y == 0) return;
    cudaLaunchAttribute early{};
    early.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    early.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config{blocks, threads, bytes, stream, &early, starts_early ? 1u : 0u};
    check(cudaLaunchKernelEx(&config, kernel, args...));
  }
};

// A second queue, so that one layer's work fills the gaps in the other's.
class Detour {
public:
  Queue queue{};

  Detour() = default;
  Detour(const Detour&) = delete;

  ~Detour() {
    if (event) cudaEventDestroy(event);
    if (queue.stream) cudaStreamDestroy(queue.stream);
  }

  void leave(const Queue& main) {
    if (!event) {
      check(cudaStreamCreateWithFlags(&queue.stream, cudaStreamNonBlocking));
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
      queue.starts_early = main.starts_early;
    }
    follow(main, queue);
    away = true;
  }

  void join(const Queue& main) {
    if (away) follow(queue, main);
    away = false;
  }

private:
  void follow(const Queue& first, const Queue& then) {
    check(cudaEventRecord(event, first.stream));
    check(cudaStreamWaitEvent(then.stream, event));
  }

  cudaEvent_t event = nullptr;
  bool away = false;
};

// It grows to the largest size asked of it, and is zero when it has grown.
class Scratch {
public:
  Scratch() = default;
  Scratch(const Scratch&) = delete;
  ~Scratch() { cudaFree(memory); }

  template <class T> T* take(size_t count, const Queue& queue) {
    if (count * sizeof(T) > bytes) {
      check(cudaFree(memory));
      memory = nullptr;
      bytes = 0;
      check(cudaMalloc(&memory, count * sizeof(T)));
      check(cudaMemsetAsync(memory, 0, count * sizeof(T), queue.stream));
      bytes = count * sizeof(T);
    }
    return static_cast<T*>(memory);
  }

private:
  void* memory = nullptr;
  size_t bytes = 0;
};

} // namespace ls
