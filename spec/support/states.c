// A host that runs one Lua file in many states: `states turns|threads|keys COUNT FILE`.
// Each state gets its number, from 1, as the file's argument. `keys` is `threads`, but a state is
// closed by a destructor of its thread.
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <lauxlib.h>
#include <lua.h>
#include <lualib.h>

enum { MAX_STATES = 64, DECIMAL = 10 };

typedef struct {
  const char *path;
  pthread_t thread;
  int number;
  bool failed;
} Job;

static pthread_key_t closing_key;
static bool has_closing_key;

static void close_state(void *state) {
  lua_close(state);
}

static void *job_run(void *argument) {
  Job *job = argument;
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  job->failed = luaL_loadfile(state, job->path) != 0;
  if (!job->failed) {
    lua_pushinteger(state, job->number);
    job->failed = lua_pcall(state, 1, 0, 0) != 0;
  }
  if (job->failed) {
    (void)fprintf(stderr, "state %d: %s\n", job->number, lua_tostring(state, -1));
  }
  if (!has_closing_key || pthread_setspecific(closing_key, state) != 0) {
    close_state(state);
  }
  return NULL;
}

int main(int argc, char **argv) {
  long count = argc == 4 ? strtol(argv[2], NULL, DECIMAL) : 0;
  if (count < 1 || count > MAX_STATES) {
    (void)fputs("usage: states turns|threads|keys COUNT FILE\n", stderr);
    return EXIT_FAILURE;
  }
  bool threaded = strcmp(argv[1], "turns") != 0;
  has_closing_key =
      strcmp(argv[1], "keys") == 0 && pthread_key_create(&closing_key, close_state) == 0;
  static Job jobs[MAX_STATES];
  for (int place = 0; place < count; place++) {
    jobs[place] = (Job){.path = argv[3], .number = place + 1};
    if (!threaded) {
      job_run(&jobs[place]);
    } else if (pthread_create(&jobs[place].thread, NULL, job_run, &jobs[place]) != 0) {
      return EXIT_FAILURE;
    }
  }
  bool failed = false;
  for (int place = 0; place < count; place++) {
    if (threaded) {
      pthread_join(jobs[place].thread, NULL);
    }
    failed = failed || jobs[place].failed;
  }
  return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
