#include "os/system.h"

#include "os/copiers.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "os/process.h"
#include "os/spawn.h"

enum { MAX_THREADS = 7, PIECE_BYTES = 512 * 1024 };
// The least that is worth waking the threads for. A file is slower to read than memory.
enum { SHARED_MEMORY_BYTES = 8 * PIECE_BYTES, SHARED_FILE_BYTES = 2 * PIECE_BYTES };

struct Copiers {
  pthread_mutex_t lock;
  pthread_cond_t started, finished;
  pthread_t threads[MAX_THREADS];
  uint32_t thread_count;
  bool stopping, failed;
  char *to;
  Supply from;
  size_t bytes, taken, copied;
};

static Status copy_part(char *to, const Supply *from, size_t first, size_t bytes) {
  if (from->file) {
    return file_read(from->file, from->offset + first, to + first, bytes);
  }
  memcpy(to + first, (const char *)from->memory + from->offset + first, bytes);
  return OK;
}

// Called with the lock held, which it gives up during each copy.
static void copy_pieces(Copiers *copiers) {
  while (copiers->taken < copiers->bytes) {
    size_t first = copiers->taken;
    size_t bytes = least(PIECE_BYTES, copiers->bytes - first);
    copiers->taken += bytes;
    pthread_mutex_unlock(&copiers->lock);
    Status status = copy_part(copiers->to, &copiers->from, first, bytes);
    pthread_mutex_lock(&copiers->lock);
    copiers->failed |= status != OK;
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

Status copiers_fetch(Copiers **copiers, void *to, const Supply *from, size_t bytes) {
  bool is_shared = bytes >= (from->file ? SHARED_FILE_BYTES : SHARED_MEMORY_BYTES);
  if (is_shared && !*copiers) {
    *copiers = copiers_start();
  }
  Copiers *team = *copiers;
  if (!is_shared || !team) {
    return copy_part(to, from, 0, bytes);
  }
  pthread_mutex_lock(&team->lock);
  team->to = to;
  team->from = *from;
  team->bytes = bytes;
  team->taken = team->copied = 0;
  team->failed = false;
  pthread_cond_broadcast(&team->started);
  copy_pieces(team);
  while (team->copied < bytes) {
    pthread_cond_wait(&team->finished, &team->lock);
  }
  bool failed = team->failed;
  pthread_mutex_unlock(&team->lock);
  // A failure's message stays with the thread that met it, so the caller's own tries again.
  return failed ? copy_part(to, from, 0, bytes) : OK;
}

void copiers_copy(Copiers **copiers, void *to, const void *from, size_t bytes) {
  (void)copiers_fetch(copiers, to, &(Supply){.memory = from}, bytes);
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
