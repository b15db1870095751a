#include "os/system.h"

#include "os/thread.h"

#include <stdlib.h>

#include "os/process.h"

#ifdef __GLIBC__

#include <limits.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NAP_MICROSECONDS = 500, MOST_NAPS = 2000 };

static long ending; // the id of the thread that began to end last; guarded by the process's lock
static _Atomic int counted;
static _Thread_local bool is_counted;
static _Thread_local void (*last_call)(void);

// glibc's function that registers the destructor of a C++ `thread_local`. Those run before the
// destructors of pthread keys, and before exit handlers. `module` is any address in our library.
int add_thread_destructor(void (*hook)(void *), void *argument,
                          void *module) __asm__("__cxa_thread_atexit_impl");

void thread_at_end(void (*hook)(void *unused)) {
  add_thread_destructor(hook, NULL, &ending);
}

void thread_await_ending(void) {
  for (int naps = 0; ending != 0 && ending != syscall(SYS_gettid);) {
    long awaited = ending;
    if (naps < MOST_NAPS && syscall(SYS_tgkill, getpid(), awaited, 0) == 0) {
      // That thread may need the lock to close a Lua state.
      process_unlock();
      usleep(NAP_MICROSECONDS);
      process_lock();
      naps = ending == awaited ? naps + 1 : 0;
    } else {
      ending = 0;
    }
  }
}

static void start_to_end(void *unused) {
  (void)unused;
  // A late cancellation would leave the lock held.
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
  process_lock();
  thread_await_ending();
  ending = syscall(SYS_gettid);
  is_counted = false;
  counted--;
  last_call();
  process_unlock();
}

void thread_watch(void (*last)(void)) {
  if (last_call) {
    return;
  }
  last_call = last;
  is_counted = true;
  counted++;
  if (syscall(SYS_gettid) != getpid()) {
    thread_at_end(start_to_end);
  }
}

bool thread_is_alone(void) {
  return counted == is_counted;
}

// glibc gives out the lowest free key, so a new key's number tells how many are taken.
bool thread_has_spare_keys(void) {
  pthread_key_t key;
  return pthread_key_create(&key, NULL) == 0 && pthread_key_delete(key) == 0 &&
         key < PTHREAD_KEYS_MAX / 2;
}

#else

void thread_at_end(void (*hook)(void *unused)) {
  (void)hook;
}

void thread_watch(void (*last)(void)) {
  (void)last;
}

bool thread_is_alone(void) {
  return true;
}

bool thread_has_spare_keys(void) {
  return true;
}

void thread_await_ending(void) {}

#endif
