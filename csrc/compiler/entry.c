// The module gpu.compiler. lua/gpu/meta/compiler.lua describes its functions.
#include "compiler/glsl.h"
#include "compiler/guard.h"
#include "compiler/reflect.h"
#include "os/module.h"
#include "os/stack.h"

#include <lauxlib.h>
#include <lua.h>
#include <string.h>

// The compilers recurse as deep as their input nests. This holds the deepest that the limits allow.
enum { STACK_BYTES = 256 << 20 };

static const char JOB[] = "gpu.compiler.Job";

// A userdata, so that its results are freed even if Lua runs out of memory while taking them.
typedef struct Job {
  const Source *source;
  const char *entrypoint;
  bool optimise, guard;
  Bytes spirv;
  Bytes reflection;
  Bytes optimised;
  Bytes optimised_reflection;
} Job;

static void job_clear(Job *job) {
  bytes_free(&job->spirv);
  bytes_free(&job->reflection);
  bytes_free(&job->optimised);
  bytes_free(&job->optimised_reflection);
}

// The plain module always comes first: it has the names, and shows that optimising is safe.
static Status job_run(void *argument) {
  Job *job = argument;
  if (job->source) {
    TRY(glsl_measure(job->source));
    TRY(glsl_compile(job->source, false, &job->spirv));
  }
  TRY(bytes_status(&job->spirv));
  if (job->guard) {
    TRY(guard_indices(&job->spirv));
  }
  TRY(reflect(&job->spirv, job->entrypoint, &job->reflection));
  if (job->optimise) {
    TRY(glsl_compile(job->source, true, &job->optimised));
    TRY(reflect(&job->optimised, job->entrypoint, &job->optimised_reflection));
  }
  return OK;
}

static int job_collect(lua_State *L) {
  job_clear(luaL_checkudata(L, 1, JOB));
  return 0;
}

static void *push_zeroed(lua_State *L, size_t size) {
  return memset(lua_newuserdata(L, size), 0, size);
}

static Job *push_job(lua_State *L) {
  Job *job = push_zeroed(L, sizeof *job);
  luaL_getmetatable(L, JOB);
  lua_setmetatable(L, -2);
  return job;
}

static void push_bytes(lua_State *L, const Bytes *bytes) {
  lua_pushlstring(L, bytes->data, bytes->size);
}

static int job_finish(lua_State *L, Job *job) {
  Status status = stack_run(STACK_BYTES, job_run, job);
  if (status == OK) {
    push_bytes(L, job->optimise ? &job->optimised : &job->spirv);
    push_bytes(L, job->optimise ? &job->optimised_reflection : &job->reflection);
    push_bytes(L, &job->reflection);
  } else {
    lua_pushnil(L);
    lua_pushstring(L, status_message());
    lua_pushstring(L, status_name(status));
  }
  job_clear(job);
  return 3;
}

// The table on top of the stack keeps the string alive.
static const char *string_field(lua_State *L, const char *key, size_t *size) {
  lua_pushstring(L, key);
  lua_rawget(L, -2);
  luaL_argcheck(L, lua_type(L, -1) == LUA_TSTRING, 1, "a field is not a string");
  const char *text = lua_tolstring(L, -1, size);
  lua_pop(L, 1);
  return text;
}

// Pushes an item of the list at `list` if it is a table.
static bool push_item(lua_State *L, int list, size_t place) {
  lua_rawgeti(L, list, (int)place + 1);
  if (!lua_istable(L, -1)) {
    lua_pop(L, 1);
    return false;
  }
  return true;
}

static size_t count_items(lua_State *L, int list) {
  luaL_checktype(L, list, LUA_TTABLE);
  size_t count = 0;
  for (; push_item(L, list, count); count++) {
    lua_pop(L, 1);
  }
  return count;
}

static size_t place_field(lua_State *L, const char *key, size_t count) {
  lua_getfield(L, -1, key);
  lua_Integer place = lua_tointeger(L, -1);
  lua_pop(L, 1);
  luaL_argcheck(L, place >= 0 && (size_t)place <= count, 2, "an include names no source");
  return (size_t)place;
}

static int compile(lua_State *L) {
  size_t source_count = count_items(L, 1);
  size_t include_count = count_items(L, 2);
  luaL_argcheck(L, source_count > 0, 1, "there is no source");
  bool optimise = lua_toboolean(L, 3);
  bool guard = lua_toboolean(L, 4);
  Source *sources = push_zeroed(L, source_count * sizeof *sources);
  Include *includes = push_zeroed(L, include_count * sizeof *includes);
  for (size_t i = 0; i < source_count && push_item(L, 1, i); i++) {
    sources[i].name = string_field(L, "name", NULL);
    sources[i].text = string_field(L, "text", &sources[i].size);
    lua_pop(L, 1);
  }
  for (size_t i = 0; i < include_count && push_item(L, 2, i); i++) {
    size_t from = place_field(L, "from", source_count);
    size_t to = place_field(L, "to", source_count);
    luaL_argcheck(L, from > 0, 2, "an include stands in no source");
    includes[i].request = string_field(L, "request", NULL);
    includes[i].source = to ? &sources[to - 1] : NULL;
    includes[i].problem = to ? NULL : string_field(L, "problem", NULL);
    Source *parent = &sources[from - 1];
    parent->includes = parent->includes ? parent->includes : &includes[i];
    parent->include_count++;
    lua_pop(L, 1);
  }
  Job *job = push_job(L);
  job->source = sources;
  job->optimise = optimise;
  job->guard = guard;
  return job_finish(L, job);
}

static int inspect(lua_State *L) {
  size_t size = 0;
  const char *spirv = luaL_checklstring(L, 1, &size);
  const char *entrypoint = luaL_optstring(L, 2, NULL);
  Job *job = push_job(L);
  job->entrypoint = entrypoint;
  bytes_append(&job->spirv, spirv, size);
  return job_finish(L, job);
}

static void set_function(lua_State *L, const char *name, lua_CFunction function) {
  lua_pushcfunction(L, function);
  lua_setfield(L, -2, name);
}

EXPORT int luaopen_gpu_compiler(lua_State *L);

int luaopen_gpu_compiler(lua_State *L) {
  luaL_newmetatable(L, JOB);
  set_function(L, "__gc", job_collect);
  lua_newtable(L);
  set_function(L, "compile", compile);
  set_function(L, "inspect", inspect);
  return 1;
}
