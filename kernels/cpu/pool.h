// A pool of threads that share out numbered jobs. The calling thread is worker 0.
#pragma once
#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace ls {

class Pool {
public:
  using Work = std::function<void(int job, int worker)>;

  explicit Pool(int workers) {
    try {
      for (int worker = 1; worker < workers; worker++)
        threads.emplace_back([this, worker] { serve(worker); });
    } catch (...) {
      stop();
      throw;
    }
  }

  ~Pool() { stop(); }

  int workers() const { return int(threads.size()) + 1; }

  // Returns when every job is done, and rethrows what any of them threw.
  void run(int jobs, const Work& work) {
    if (jobs == 1 || threads.empty()) {
      for (int job = 0; job < jobs; job++) work(job, 0);
      return;
    }
    std::unique_lock lock(mutex);
    current = &work;
    job_count = jobs;
    next_job = 0;
    wake.notify_all();
    take_jobs(lock, 0);
    idle.wait(lock, [this] { return busy == 0; });
    if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
  }

private:
  // Called and left with the lock held.
  void take_jobs(std::unique_lock<std::mutex>& lock, int worker) {
    busy++;
    lock.unlock();
    std::exception_ptr thrown;
    try {
      for (int job = next_job++; job < job_count; job = next_job++) (*current)(job, worker);
    } catch (...) {
      thrown = std::current_exception();
      next_job = job_count;
    }
    lock.lock();
    if (thrown) failure = thrown;
    if (--busy == 0) idle.notify_one();
  }

  void serve(int worker) {
    std::unique_lock lock(mutex);
    while (true) {
      wake.wait(lock, [this] { return stopping || next_job < job_count; });
      if (stopping) return;
      take_jobs(lock, worker);
    }
  }

  void stop() {
    {
      std::lock_guard lock(mutex);
      stopping = true;
    }
    wake.notify_all();
    for (std::thread& thread : threads) thread.join();
  }

  std::vector<std::thread> threads;
  std::mutex mutex;
  std::condition_variable wake, idle;
  const Work* current = nullptr;
  std::atomic<int> next_job{0};
  int job_count = 0, busy = 0;
  bool stopping = false;
  std::exception_ptr failure;
};

} // namespace ls
