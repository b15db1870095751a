#include "os/system.h"

#include "os/copiers.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "os/process.h"
#include "os/spawn.h"

enum { MAX_THREADS = 7, PIECE_BYTES = 512 * 1024, SHARED_FROM_BYTES = 8 * PIECE_BYTES };

struct Copiers {
  pthread_mutex_t lock;
  pthread_cond_t started, finished;
  pthread_t threads[MAX_THREADS];
  uint32_t thread_count;
  bool stopping;
  char *to;
  const char *from;
  size_t bytes, taken, copied;
};

// Called with the lock held, which it gives up during each copy.
static void copy_pieces(Copiers *copiers) {
  while (copiers->taken < copiers->bytes) {
    size_t first = copiers->taken;
    size_t bytes = least(PIECE_BYTES, copiers->bytes - first);
    copiers->taken += bytes;
    pthread_mutex_unlock(&copiers->lock);
    memcpy(copiers->to + first, copiers->from + first, bytes);
    pthread_mutex_lock(&copiers->lock);
    copiers->copied += bytes;
    if (copiers->copied == copiers->bytes) {
      pthread_cond_signal(&copiers->finished);
    }
  }
}

static void *serve(void *argument) {
  Copiers *copiers = argument;
  pthread_mutex_lock(&copiers->lock);
  for (copy_pieces(copiers); !copiers->stopping; copy_pieces(copiers)) {
    pthread_cond_wait(&copiers->started, &copiers->lock);
  }
  pthread_mutex_unlock(&copiers->lock);
  return NULL;
}

static Copiers *copiers_start(void) {
  Copiers *copiers = malloc(sizeof *copiers);
  if (!copiers) {
    return NULL;
  }
  *copiers = (Copiers){.lock = PTHREAD_MUTEX_INITIALIZER,
                       .started = PTHREAD_COND_INITIALIZER,
                       .finished = PTHREAD_COND_INITIALIZER};
  uint64_t wanted = least(processor_count() - 1, MAX_THREADS);
  while (copiers->thread_count < wanted &&
         spawn(&copiers->threads[copiers->thread_count], 0, serve, copiers)) {
    copiers->thread_count++;
  }
  return copiers;
}

void copiers_copy(Copiers **copiers, void *to, const void *from, size_t bytes) {
  if (bytes >= SHARED_FROM_BYTES && !*copiers) {
    *copiers = copiers_start();
  }
  Copiers *team = *copiers;
  if (bytes < SHARED_FROM_BYTES || !team) {
    memcpy(to, from, bytes);
    return;
  }
  pthread_mutex_lock(&team->lock);
  team->to = to;
  team->from = from;
  team->bytes = bytes;
  team->taken = team->copied = 0;
  pthread_cond_broadcast(&team->started);
  copy_pieces(team);
  while (team->copied < bytes) {
    pthread_cond_wait(&team->finished, &team->lock);
  }
  pthread_mutex_unlock(&team->lock);
}

void copiers_stop(Copiers *copiers) {
  if (!copiers) {
    return;
  }
  pthread_mutex_lock(&copiers->lock);
  copiers->stopping = true;
  pthread_cond_broadcast(&copiers->started);
  pthread_mutex_unlock(&copiers->lock);
  for (uint32_t thread = 0; thread < copiers->thread_count; thread++) {
    pthread_join(copiers->threads[thread], NULL);
  }
  pthread_cond_destroy(&copiers->started);
  pthread_cond_destroy(&copiers->finished);
  pthread_mutex_destroy(&copiers->lock);
  free(copiers);
}
