// Linked into a second build of the core, with --wrap, to fail its allocations or Lua's in turn.
//
//   failing.run(kind, nth, lasting, fn) gives whether the nth was reached, then what pcall does.
//   failing.live() counts the core's allocations that have not been freed.
#include <lauxlib.h>
#include <lua.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's names
void *__real_malloc(size_t), *__real_calloc(size_t, size_t), *__real_realloc(void *, size_t);
void *__wrap_malloc(size_t), *__wrap_calloc(size_t, size_t), *__wrap_realloc(void *, size_t);
void __real_free(void *), __wrap_free(void *);

enum { KIND_MALLOC, KIND_LUA, KIND_NONE, MOST_LIVE = 1 << 16 };

static struct {
  _Atomic int kind;
  _Atomic long left;
  _Atomic bool lasting;
} plan = {KIND_NONE, 0, false};

// The addresses of the live allocations. Counting calls would not do, because the core also frees
// memory that the C library allocated for it.
static void *live[MOST_LIVE];
static _Atomic int live_count;

// The core's worker threads allocate too.
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool should_fail(int kind) {
  if (plan.kind != kind) {
    return false;
  }
  long left = --plan.left;
  return left == 0 || (left < 0 && plan.lasting);
}

static void *remember(void *block) {
  pthread_mutex_lock(&lock);
  if (block && live_count == MOST_LIVE) {
    abort();
  }
  live[live_count] = block;
  live_count += block != NULL;
  pthread_mutex_unlock(&lock);
  return block;
}

static void forget(const void *block) {
  pthread_mutex_lock(&lock);
  for (int place = live_count; block && place-- > 0;) {
    if (live[place] == block) {
      live[place] = live[--live_count];
      break;
    }
  }
  pthread_mutex_unlock(&lock);
}

void *__wrap_malloc(size_t size) {
  return should_fail(KIND_MALLOC) ? NULL : remember(__real_malloc(size));
}

void *__wrap_calloc(size_t count, size_t size) {
  return should_fail(KIND_MALLOC) ? NULL : remember(__real_calloc(count, size));
}

void *__wrap_realloc(void *block, size_t size) {
  if (should_fail(KIND_MALLOC)) {
    return NULL;
  }
  forget(block);
  return remember(__real_realloc(block, size));
}

void __wrap_free(void *block) {
  forget(block);
  __real_free(block);
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static lua_Alloc real_allocate;

// Lua relies on shrinking to succeed.
static void *allocate(void *data, void *block, size_t old_size, size_t size) {
  bool grows = size > (block ? old_size : 0);
  return grows && should_fail(KIND_LUA) ? NULL : real_allocate(data, block, old_size, size);
}

static int run(lua_State *L) {
  static const char *const kinds[] = {"malloc", "lua", NULL};
  void *data;
  int kind = luaL_checkoption(L, 1, NULL, kinds);
  plan.left = (long)luaL_checknumber(L, 2);
  plan.lasting = lua_toboolean(L, 3);
  lua_settop(L, 4);
  real_allocate = lua_getallocf(L, &data);
  lua_setallocf(L, allocate, data);
  plan.kind = kind;
  bool ok = lua_pcall(L, 0, 1, 0) == 0;
  plan.kind = KIND_NONE;
  lua_setallocf(L, real_allocate, data);
  lua_pushboolean(L, plan.left <= 0);
  lua_pushboolean(L, ok);
  lua_pushvalue(L, 4);
  return 3;
}

static int count_live(lua_State *L) {
  lua_pushinteger(L, live_count);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_failing(lua_State *L);

int luaopen_failing(lua_State *L) {
  lua_newtable(L);
  lua_pushcfunction(L, run);
  lua_setfield(L, -2, "run");
  lua_pushcfunction(L, count_live);
  lua_setfield(L, -2, "live");
  return 1;
}
