#include "os/system.h"

#include "os/thread.h"

#include <stdlib.h>

#include "os/process.h"

#ifdef __GLIBC__

#include <sys/syscall.h>
#include <unistd.h>

enum { NAP_MICROSECONDS = 500, MOST_NAPS = 2000 };

static long ending; // the id of a thread, under the process's lock
static _Atomic bool any_watched;
static _Thread_local bool is_watched;

// What C++ compilers call for a `thread_local` object. `module` is any address in ours.
int add_thread_destructor(void (*hook)(void *), void *argument,
                          void *module) __asm__("__cxa_thread_atexit_impl");

void thread_at_end(void (*hook)(void *unused)) {
  add_thread_destructor(hook, NULL, &ending);
}

void thread_await_ending(void) {
  if (ending == 0 || ending == syscall(SYS_gettid)) {
    return;
  }
  for (int naps = 0; naps < MOST_NAPS && syscall(SYS_tgkill, getpid(), ending, 0) == 0; naps++) {
    usleep(NAP_MICROSECONDS);
  }
  ending = 0;
}

static void start_to_end(void *unused) {
  (void)unused;
  process_lock();
  thread_await_ending();
  ending = syscall(SYS_gettid);
  process_unlock();
}

void thread_watch(void) {
  if (!is_watched && syscall(SYS_gettid) != getpid()) {
    thread_at_end(start_to_end);
    any_watched = true;
  }
  is_watched = true;
}

bool thread_any_watched(void) {
  return any_watched;
}

#else

void thread_at_end(void (*hook)(void *unused)) {
  (void)hook;
}

void thread_watch(void) {}

bool thread_any_watched(void) {
  return false;
}

void thread_await_ending(void) {}

#endif
