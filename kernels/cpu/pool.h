// A pool of threads that share out numbered jobs. The calling thread is worker 0.
#pragma once
#include <memory>

namespace ls {

class Pool {
public:
  explicit Pool(int workers);
  ~Pool();

  int workers() const { return count; }

  // Each worker starts on a run of neighbouring jobs, and then helps the others with theirs. It
  // therefore meets the same part of an image in one stage after another.
  // Both return when every `work(job, worker)` is done, and rethrow what any of them threw.
  template <class Work> void run(int jobs, const Work& work) {
    share(jobs, count, {&work, call<Work>});
  }

  // For a list that has its longest jobs first.
  template <class Work> void run_in_order(int jobs, const Work& work) {
    share(jobs, 1, {&work, call<Work>});
  }

private:
  struct Task {
    const void* work;
    void (*call)(const void* work, int job, int worker);
  };
  class Threads;

  template <class Work> static void call(const void* work, int job, int worker) {
    (*static_cast<const Work*>(work))(job, worker);
  }

  void share(int jobs, int queues, Task task);

  int count;
  std::unique_ptr<Threads> threads;
};

} // namespace ls
