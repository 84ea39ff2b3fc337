// Runs an effect's kernel so that a bad division or address ends the launch, and not the process.
#pragma once
#include <setjmp.h>
#include <signal.h>

#include <mutex>

#include "../lightstudio.h"

namespace ls {

constexpr int FAULTS[] = {SIGFPE, SIGSEGV, SIGBUS, SIGILL, SIGTRAP};

inline struct sigaction previous_actions[NSIG];
inline thread_local sigjmp_buf* recovery_point = nullptr;

inline void on_fault(int number) {
  if (recovery_point) siglongjmp(*recovery_point, number);
  // The fault is not a kernel's, so it goes where it would have gone.
  sigaction(number, &previous_actions[number], nullptr);
  raise(number);
}

} // namespace ls

// Gives the signal that stopped it, or 0.
extern "C" LS_API int ls_guarded(void (*run)(void*, void*), void* launch, void* arguments) {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction action = {};
    action.sa_handler = ls::on_fault;
    for (int number : ls::FAULTS) sigaction(number, &action, &ls::previous_actions[number]);
  });
  sigjmp_buf here;
  int fault = sigsetjmp(here, 1);
  if (!fault) {
    ls::recovery_point = &here;
    run(launch, arguments);
  }
  ls::recovery_point = nullptr;
  return fault;
}
