#include "os/system.h"

#include "os/workers.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "os/process.h"
#include "os/spawn.h"
#include "os/thread.h"

// A driver's compiler gets the stack that a main thread usually has.
enum { MAX_THREADS = 8, STACK_BYTES = 8 << 20 };

struct Workers {
  pthread_t threads[MAX_THREADS];
  uint32_t thread_count;
  bool stopping;
};

// Errands take milliseconds, so one lock serves the process, and guards all below and in them.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static Link errands = {&errands, &errands}; // those that are queued or running, oldest first
static uint32_t running, forking;

static _Thread_local bool is_sender, is_worker;

#define FOR_ERRANDS(link) \
  for (Link * (link) = errands.next; (link) != &errands; (link) = (link)->next)

static Errand *first_queued(const Workers *workers) {
  FOR_ERRANDS (link) {
    Errand *errand = CONTAINER(link, Errand, link);
    if (errand->workers == workers && errand->state == ERRAND_QUEUED) {
      return errand;
    }
  }
  return NULL;
}

static void *serve(void *argument) {
  const Workers *workers = argument;
  is_worker = true;
  pthread_mutex_lock(&lock);
  while (!workers->stopping) {
    Errand *errand = forking ? NULL : first_queued(workers);
    if (!errand) {
      pthread_cond_wait(&changed, &lock);
      continue;
    }
    errand->state = ERRAND_RUNNING;
    running++;
    pthread_mutex_unlock(&lock);
    errand->runnable->run(errand->runnable);
    pthread_mutex_lock(&lock);
    running--;
    errand->state = ERRAND_DONE;
    list_remove(&errand->link);
    pthread_cond_broadcast(&changed);
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

// A thread's own errands stop as it ends or calls `exit`. One that was only queued becomes idle, so
// that a thread which takes over its Lua state queues it again.
static void stop_own_errands(void *unused) {
  (void)unused;
  pthread_mutex_lock(&lock);
  for (bool waits = true; waits;) {
    waits = false;
    for (Link *link = errands.next; link != &errands;) {
      Errand *errand = CONTAINER(link, Errand, link);
      link = link->next;
      if (errand->sender == &is_sender && errand->state == ERRAND_QUEUED) {
        errand->state = ERRAND_IDLE;
        list_remove(&errand->link);
      }
      waits |= errand->sender == &is_sender && errand->state == ERRAND_RUNNING;
    }
    if (waits) {
      pthread_cond_wait(&changed, &lock);
    }
  }
  pthread_mutex_unlock(&lock);
}

#ifdef _WIN32

static void watch_forks(void) {}

#else

static void before_fork(void) {
  pthread_mutex_lock(&lock);
  forking++;
  while (running > 0 && !is_worker) {
    pthread_cond_wait(&changed, &lock);
  }
}

static void after_fork_in_parent(void) {
  forking--;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
}

// The child has none of the workers, and never touches the errands that it inherited.
static void after_fork_in_child(void) {
  running = forking = 0;
  list_init(&errands);
  pthread_cond_init(&changed, NULL);
  pthread_mutex_unlock(&lock);
}

static void watch_forks(void) {
  pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

#endif

// Whether there is a thread, after starting one more if all are taken.
static bool make_room(Workers *workers) {
  uint32_t taken = 0;
  FOR_ERRANDS (link) {
    taken += CONTAINER(link, Errand, link)->workers == workers;
  }
  uint32_t count = workers->thread_count;
  if (count <= taken && count < least(processor_count(), MAX_THREADS)) {
    workers->thread_count += spawn(&workers->threads[count], STACK_BYTES, serve, workers);
  }
  return workers->thread_count > 0;
}

bool errand_poll(Errand *errand, Workers **workers) {
  static pthread_once_t watching = PTHREAD_ONCE_INIT;
  pthread_once(&watching, watch_forks);
  if (!is_sender) {
    is_sender = true;
    thread_at_end(stop_own_errands);
  }
  *workers = *workers ? *workers : calloc(1, sizeof **workers);
  pthread_mutex_lock(&lock);
  errand->sender = &is_sender;
  if (errand->state == ERRAND_IDLE && *workers && make_room(*workers)) {
    errand->state = ERRAND_QUEUED;
    errand->workers = *workers;
    list_append(&errands, &errand->link);
    pthread_cond_broadcast(&changed);
  }
  bool is_away = errand->state == ERRAND_QUEUED || errand->state == ERRAND_RUNNING;
  pthread_mutex_unlock(&lock);
  if (!is_away) {
    errand_finish(errand);
  }
  return !is_away;
}

// Leaves it idle or done, in which states only its owner touches it.
static void take_back(Errand *errand) {
  if (!errand->workers) {
    return;
  }
  pthread_mutex_lock(&lock);
  if (errand->state == ERRAND_QUEUED) {
    errand->state = ERRAND_IDLE;
    list_remove(&errand->link);
  }
  while (errand->state == ERRAND_RUNNING) {
    pthread_cond_wait(&changed, &lock);
  }
  pthread_mutex_unlock(&lock);
}

void errand_finish(Errand *errand) {
  take_back(errand);
  if (errand->state == ERRAND_IDLE) {
    errand->runnable->run(errand->runnable);
    errand->state = ERRAND_DONE;
  }
}

void errand_recall(Errand *errand) {
  take_back(errand);
  errand->state = ERRAND_IDLE;
}

void workers_stop(Workers *workers) {
  if (!workers) {
    return;
  }
  pthread_mutex_lock(&lock);
  workers->stopping = true;
  pthread_cond_broadcast(&changed);
  pthread_mutex_unlock(&lock);
  for (uint32_t thread = 0; thread < workers->thread_count; thread++) {
    pthread_join(workers->threads[thread], NULL);
  }
  free(workers);
}
