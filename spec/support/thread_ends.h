// For loader.c: mocks three faults of NVIDIA's driver with threads. A thread must not end while
// another destroys a device; the mock makes both slow, so that they overlap unless the library
// keeps them apart. The last instance must not be destroyed while another thread that has made a
// device still runs. Nor may it be destroyed too often, since each reload of the driver uses up
// thread-local keys.
#ifndef SPEC_THREAD_ENDS_H
#define SPEC_THREAD_ENDS_H

#include "failures.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

enum { THREAD_MICROSECONDS = 200000, DEVICE_MICROSECONDS = 20000, KEYS_LOST = 100 };

static atomic_int threads_ending, devices_ending, instances, makers;
static _Thread_local bool is_maker;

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
  makers--;
  printf("loader: a thread ends, with %d instances\n", instances);
}

static void thread_ends_after_making(void) {
  pthread_key_t key;
  if (wants("thread-ends") && !is_maker && pthread_key_create(&key, end_thread) == 0) {
    is_maker = true;
    makers++;
    pthread_setspecific(key, &threads_ending);
  }
}

static void thread_ends_before_destroying(void) {
  if (wants("thread-ends")) {
    clean_up(&devices_ending, &threads_ending, DEVICE_MICROSECONDS);
  }
}

static void thread_ends_drop_instance(void) {
  if (--instances > 0 || !wants("thread-ends")) {
    return;
  }
  if (makers > is_maker) {
    report("misuse:", "the driver is unloaded under another thread");
  }
  pthread_key_t key;
  for (int lost = 0; lost < KEYS_LOST; lost++) {
    if (pthread_key_create(&key, NULL) != 0) {
      report("misuse:", "the process has no thread keys left");
      return;
    }
  }
}

#endif
