#include "lua/collector.h"

#include "base/arithmetic.h"
#include "os/process.h"

#define LEAST_BUDGET (64 * MIB)
// What an object or a graph's command costs beside any elements, on the host and in rounding.
enum { OBJECT_BYTES = 1024, FINALIZER_NANOSECONDS = 400 };
// A second collection finds what only finalized objects held.
enum { RESCUES = 2 };
// The budget grows while collecting takes more than one part to SLOW of other work, and shrinks
// while it takes less than one in QUICK of all the time.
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
         (context->object.borrower_count + context->saved_commands) * OBJECT_BYTES;
}

// A burst can seem very slow, so the budget goes a long way in plain steps. The last step leaves a
// margin, and a budget that has shrunk first returns to what it was, so noise seldom raises the
// peak.
static void raise_budget(Pacing *pacing, double slowness) {
  uint64_t raised = (uint64_t)((double)pacing->budget * (slowness > 5 ? 4 : 1.5 * slowness));
  bool has_shrunk = pacing->budget < pacing->greatest_budget;
  pacing->budget = has_shrunk ? least(raised, pacing->greatest_budget) : raised;
}

static void set_budget(Context *context, uint64_t began, uint32_t objects_before) {
  Pacing *pacing = &context->pacing;
  uint64_t now = clock_now();
  // Finalizers take as long in all, however seldom they are run.
  uint64_t finalized = objects_before - least(objects_before, context->object.borrower_count);
  uint64_t spent = now - began - least(now - began, finalized * FINALIZER_NANOSECONDS);
  uint64_t period = now - pacing->collected_at;
  // New memory from the driver is dear, and a collection that queued work outlasts has cost
  // nothing. One slow collection alone may only have lost its processor.
  double slowness =
      lanes_in_flight(context) > 0 ? 0 : (double)spent * SLOW / (double)(period - spent + 1);
  if (slowness > 1 && pacing->slowness > 1) {
    raise_budget(pacing, slowness < pacing->slowness ? slowness : pacing->slowness);
  } else if (spent * QUICK < period) {
    pacing->budget -= pacing->budget / 4;
  }
  pacing->slowness = slowness;
  pacing->floor = pressure_of(context);
  uint64_t room = context->allocator.limit - least(context->allocator.limit, pacing->floor);
  // A backend does not tell how much memory it has.
  room = context->delegate ? 16 * LEAST_BUDGET : room;
  // A growing set of live buffers is walked only each time that it has grown by half.
  pacing->budget = least(greatest(pacing->budget, pacing->floor / 2), room / 4);
  pacing->greatest_budget = greatest(pacing->greatest_budget, pacing->budget);
  pacing->collected_at = now;
}

static Context *open_context_of(const Handle *handle) {
  return handle->object && !handle->object->closed ? handle->object->context : NULL;
}

// In Lua 5.4's generational mode, a step frees recent garbage without walking the old heap. Tells
// whether no more collecting is needed.
static bool collect_young(lua_State *L, const Handle *handle) {
#ifdef LUA_GCGEN
  lua_gc(L, LUA_GCSTEP, 0);
#else
  (void)L;
#endif
  const Context *context = open_context_of(handle);
  return !context || pressure_of(context) <= context->pacing.floor + context->pacing.budget / 2;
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
  if (collect_young(L, handle)) {
    return;
  }
  uint64_t began = clock_now();
  uint32_t objects = context->object.borrower_count;
  lua_gc(L, LUA_GCCOLLECT, 0);
  if (open_context_of(handle) && object_check(handle->object, "self") == OK) {
    set_budget(context, began, objects);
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
