// Starting a thread of the library's own.
#ifndef GPU_OS_SPAWN_H
#define GPU_OS_SPAWN_H

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

// The thread starts with every signal blocked, so the host's handlers never run on it. A stack of 0
// bytes stands for the default size.
static inline bool spawn(pthread_t *thread, size_t stack_bytes, void *(*start)(void *),
                         void *argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) {
    return false;
  }
#ifndef _WIN32
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
#endif
  bool started = (stack_bytes == 0 || pthread_attr_setstacksize(&attributes, stack_bytes) == 0) &&
                 pthread_create(thread, &attributes, start, argument) == 0;
#ifndef _WIN32
  pthread_sigmask(SIG_SETMASK, &before, NULL);
#endif
  pthread_attr_destroy(&attributes);
  return started;
}

#endif
