#include "pool.h"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace ls {
namespace {

constexpr int APART = 128; // bytes, so that two atomics never share a pair of cache lines

void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

// Waking a thread takes about as long as a small stage, so one that waits polls for a while first.
class alignas(APART) Signal {
public:
  // `is_ready` must read atomics, which are changed before `notify` is called.
  template <class Ready> void wait(Ready is_ready) {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::microseconds YIELD_AFTER{30}, SLEEP_AFTER{400};
    const Clock::time_point start = Clock::now();
    for (Clock::duration waited{}; waited < SLEEP_AFTER; waited = Clock::now() - start) {
      for (int poll = 0; poll < 32; poll++) {
        if (is_ready()) return;
        relax();
      }
      if (waited > YIELD_AFTER) std::this_thread::yield();
    }
    std::unique_lock lock(mutex);
    sleepers++;
    condition.wait(lock, is_ready);
    sleepers--;
  }

  void notify() {
    if (sleepers == 0) return;
    mutex.lock(), mutex.unlock(); // a thread that has counted itself is now asleep
    condition.notify_all();
  }

private:
  std::atomic<int> sleepers{0};
  std::mutex mutex;
  std::condition_variable condition;
};

} // namespace

// A round ends when its jobs do. It does not wait for a thread that has yet to wake.
class Pool::Threads {
public:
  explicit Threads(int workers) : queues(size_t(workers)) {
    try {
      for (int worker = 1; worker < workers; worker++)
        threads.emplace_back([this, worker] { serve(worker); });
    } catch (...) {
      stop();
      throw;
    }
  }

  ~Threads() { stop(); }

  // A forked child has none of the threads, and their locks may be held for ever.
  bool are_here() const { return getpid() == process; }

  void run(int jobs, int queues_used, Task given) {
    task = given;
    queue_count = queues_used;
    for (int i = 0; i < queue_count; i++) {
      Queue& queue = queues[size_t(i)];
      queue.next.store(int(int64_t(jobs) * i / queue_count), std::memory_order_relaxed);
      queue.end = int(int64_t(jobs) * (i + 1) / queue_count);
    }
    entered += OPEN;
    round++;
    started.notify();
    take_jobs(0);
    entered -= OPEN;
    ended.wait([this] { return entered == 0; });
    if (has_failed.exchange(false)) std::rethrow_exception(std::exchange(failure, nullptr));
  }

private:
  static constexpr int OPEN = 1 << 30;

  struct alignas(APART) Queue {
    std::atomic<int> next{0};
    int end = 0;
  };

  void take_jobs(int worker) {
    try {
      for (int i = 0; i < queue_count; i++) {
        Queue& queue = queues[size_t((worker + i) % queue_count)];
        // Reading first leaves an empty queue's cache line shared.
        while (queue.next < queue.end && !has_failed) {
          if (int job = queue.next++; job < queue.end) task.call(task.work, job, worker);
        }
      }
    } catch (...) {
      if (!has_failed.exchange(true)) failure = std::current_exception();
    }
  }

  void serve(int worker) {
    for (unsigned seen = 0;;) {
      started.wait([&] { return round != seen; });
      seen = round;
      if (is_stopping) return;
      if (entered++ >= OPEN) take_jobs(worker);
      if (--entered == 0) ended.notify();
    }
  }

  void stop() {
    is_stopping = true;
    round++;
    started.notify();
    for (std::thread& thread : threads) thread.join();
  }

  const pid_t process = getpid();
  std::vector<std::thread> threads;
  std::vector<Queue> queues;
  Task task{};
  int queue_count = 0;
  std::atomic<bool> is_stopping{false}, has_failed{false};
  std::exception_ptr failure;
  alignas(APART) std::atomic<unsigned> round{0};
  // The threads in the round, plus OPEN if more may join.
  alignas(APART) std::atomic<int> entered{0};
  Signal started, ended;
};

Pool::Pool(int workers) : count(std::max(workers, 1)), threads(std::make_unique<Threads>(count)) {}

Pool::~Pool() {
  if (!threads->are_here()) static_cast<void>(threads.release());
}

void Pool::share(int jobs, int queues, Task task) {
  if (jobs > 1 && count > 1 && threads->are_here())
    return threads->run(jobs, std::min(queues, jobs), task);
  for (int job = 0; job < jobs; job++) task.call(task.work, job, 0);
}

} // namespace ls
