// A host that runs a script on several threads at once: `threads worker.lua`.
// Each thread has a Lua state, which gets the thread's number. The host needs no lock.
#include <pthread.h>
#include <stdlib.h>

#include "script.h"

enum { WORKERS = 4 };

typedef struct Worker {
  pthread_t thread;
  const char *path;
  int number;
} Worker;

// Gives null if the script fails.
static void *work(void *argument) {
  const Worker *worker = argument;
  lua_State *L = script_new_state();
  lua_pushinteger(L, worker->number);
  bool ran = script_run(L, worker->path);
  lua_close(L);
  return ran ? argument : NULL;
}

int main(int argc, char **argv) {
  static Worker workers[WORKERS];
  int started = 0;
  for (; started < WORKERS; started++) {
    Worker *worker = &workers[started];
    *worker = (Worker){.path = argc > 1 ? argv[1] : "worker.lua", .number = started + 1};
    if (pthread_create(&worker->thread, NULL, work, worker) != 0) {
      break;
    }
  }
  int succeeded = 0;
  while (started > 0) {
    void *result;
    pthread_join(workers[--started].thread, &result);
    succeeded += result != NULL;
  }
  return succeeded == WORKERS ? EXIT_SUCCESS : EXIT_FAILURE;
}
