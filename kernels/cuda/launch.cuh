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

template <class Kernel> void allow_large_shared(Kernel kernel) {
  check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, LARGE_SHARED));
}

struct Queue {
  cudaStream_t stream;
  bool dependent_launch; // the kernels were built with wait_for_previous_kernel
  bool has_large_shared; // and for a generation that has LARGE_SHARED

  // Its kernels start only when the one before has ended.
  Queue in_turn() const { return {stream, false, has_large_shared}; }

  template <class Kernel, class... Args>
  void launch(Kernel kernel, dim3 blocks, dim3 threads, const Args&... args) const {
    launch_with_shared(0, kernel, blocks, threads, args...);
  }

  // With `bytes` of shared_memory().
  template <class Kernel, class... Args>
  void launch_with_shared(size_t bytes, Kernel kernel, dim3 blocks, dim3 threads,
                          const Args&... args) const {
    if (blocks.x == 0 || blocks.y == 0) return;
    cudaLaunchAttribute attribute{};
    attribute.id = cudaLaunchAttributeProgrammaticStreamSerialization;
    attribute.val.programmaticStreamSerializationAllowed = 1;
    cudaLaunchConfig_t config{blocks, threads,    bytes,
                              stream, &attribute, dependent_launch ? 1u : 0u};
    check(cudaLaunchKernelEx(&config, kernel, args...));
  }
};

// A second stream, so that one layer's work fills the gaps in the other's.
class SideStream {
public:
  Queue queue{};

  SideStream() = default;
  SideStream(const SideStream&) = delete;

  ~SideStream() {
    if (event) cudaEventDestroy(event);
    if (queue.stream) cudaStreamDestroy(queue.stream);
  }

  void fork(const Queue& main) {
    if (!event) {
      check(cudaStreamCreateWithFlags(&queue.stream, cudaStreamNonBlocking));
      check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
      queue = {queue.stream, main.dependent_launch, main.has_large_shared};
    }
    follow(main, queue);
    forked = true;
  }

  void join(const Queue& main) {
    if (forked) follow(queue, main);
    forked = false;
  }

private:
  void follow(const Queue& first, const Queue& then) {
    check(cudaEventRecord(event, first.stream));
    check(cudaStreamWaitEvent(then.stream, event));
  }

  cudaEvent_t event = nullptr;
  bool forked = false;
};

// Device memory that grows to the largest size asked for. It is zeroed each time that it grows.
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
