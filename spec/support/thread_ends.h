// For loader.c: a driver that cannot clean up after a thread while it destroys a device, or once it
// has no instance. Both take long, so that they meet unless the caller keeps them apart.
#ifndef SPEC_THREAD_ENDS_H
#define SPEC_THREAD_ENDS_H

#include "failures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREAD_MICROSECONDS = 200000, DEVICE_MICROSECONDS = 20000 };

static atomic_int threads_ending, devices_ending, instances;

static void clean_up(atomic_int *own, atomic_int *other, unsigned microseconds) {
  ++*own;
  if (*other > 0) {
    report("misuse:", "a thread ends while a device is destroyed");
  }
  usleep(microseconds);
  --*own;
}

static void end_thread(void *unused) {
  (void)unused;
  clean_up(&threads_ending, &devices_ending, THREAD_MICROSECONDS);
  report(instances > 0 ? "ended" : "misuse: unloaded before", "a thread");
}

static void thread_ends_after_making(void) {
  static _Thread_local bool has_key;
  pthread_key_t key;
  if (wants("thread-ends") && !has_key && pthread_key_create(&key, end_thread) == 0) {
    has_key = true;
    pthread_setspecific(key, &threads_ending);
  }
}

static void thread_ends_before_destroying(void) {
  if (wants("thread-ends")) {
    clean_up(&devices_ending, &threads_ending, DEVICE_MICROSECONDS);
  }
}

#endif
