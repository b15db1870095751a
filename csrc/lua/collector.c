#include "lua/collector.h"

#include "core/arithmetic.h"
#include "os/process.h"

#define LEAST_BUDGET (64 * MIB)
// What an object costs beside its elements, on the host and in rounding.
enum { OBJECT_BYTES = 1024 };
// A second collection finds what only finalized objects held.
enum { RESCUES = 2 };
// The budget doubles while collecting takes more than one part in SLOW of the time, and shrinks
// while it takes less than one in QUICK.
enum { SLOW = 16, QUICK = 64 };

// Lua 5.1 cannot tell.
static bool is_running(lua_State *L) {
#ifdef LUA_GCISRUNNING
  return lua_gc(L, LUA_GCISRUNNING, 0) == 1;
#else
  (void)L;
  return true;
#endif
}

static uint64_t pressure_of(const Context *context) {
  return context->allocator.active + context->allocator.mapped +
         (uint64_t)context->object.borrower_count * OBJECT_BYTES;
}

static void set_budget(Context *context, uint64_t began) {
  Pacing *pacing = &context->pacing;
  uint64_t now = clock_now();
  uint64_t spent = now - began;
  uint64_t period = now - pacing->collected_at;
  if (spent * SLOW > period) {
    pacing->budget *= 2;
  } else if (spent * QUICK < period) {
    pacing->budget -= pacing->budget / 4;
  }
  pacing->floor = pressure_of(context);
  uint64_t room = context->allocator.limit - least(context->allocator.limit, pacing->floor);
  // A growing set of live buffers is walked only each time that it has grown by half.
  pacing->budget = least(greatest(pacing->budget, pacing->floor / 2), room / 4);
  pacing->collected_at = now;
}

static Context *open_context_of(const Handle *handle) {
  return handle->object && !handle->object->closed ? handle->object->context : NULL;
}

void collector_pace(lua_State *L, const Handle *handle) {
  Context *context = open_context_of(handle);
  if (!context) {
    return;
  }
  Pacing *pacing = &context->pacing;
  uint64_t pressure = pressure_of(context);
  pacing->floor = least(pacing->floor, pressure);
  pacing->budget = greatest(pacing->budget, LEAST_BUDGET);
  if (pressure - pacing->floor <= pacing->budget || !is_running(L)) {
    return;
  }
  // The device works on meanwhile. A failure marks the context lost, which the call then reports.
  if (object_check(handle->object, "self") == OK) {
    (void)lanes_flush(context, EVERY_LANE);
  }
  uint64_t began = clock_now();
  lua_gc(L, LUA_GCCOLLECT, 0);
  if (open_context_of(handle)) {
    set_budget(context, began);
  }
}

void collector_rescue(lua_State *L, Status status, int tries) {
  if (status != ERROR_MEMORY || tries >= RESCUES) {
    raise_status(L, status);
  }
  bool running = is_running(L);
  lua_gc(L, LUA_GCCOLLECT, 0);
  if (!running) {
    lua_gc(L, LUA_GCSTOP, 0);
  }
}
