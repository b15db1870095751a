// Threads that run slow work, such as compiling, while their owner goes on.
//
// Neither `exit` nor `fork` may catch a thread within a compiler: the one destroys its tables, and
// the other leaves its locks held for ever. So both wait for the work that is running.
#ifndef GPU_OS_WORKERS_H
#define GPU_OS_WORKERS_H

#include "base/list.h"

// The start of any struct that a worker can run, also in another module.
typedef struct Runnable {
  void (*run)(struct Runnable *self);
} Runnable;

typedef struct Workers Workers;

// One run of a Runnable. It starts zeroed, but for `runnable`.
typedef struct Errand {
  Runnable *runnable;
  enum { ERRAND_IDLE, ERRAND_QUEUED, ERRAND_RUNNING, ERRAND_DONE } state;
  const Workers *workers;
  const void *sender; // stands for the thread that queued it
  Link link;
} Errand;

// Whether it is done. Queues it if it is idle, and starts `*workers` at first need. Where no thread
// can be had, the caller runs it.
bool errand_poll(Errand *errand, Workers **workers);
// Returns once it is done. The caller runs it, unless a worker has begun to.
void errand_finish(Errand *errand);
// Makes it idle again, after waiting for a worker that has begun it.
void errand_recall(Errand *errand);

// Ends the threads, which must have no errand left. Takes null.
void workers_stop(Workers *workers);

#endif
