// A context's queues, graphs and memory.
#include "base/arithmetic.h"
#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/settle.h"
#include "lua/types.h"
#include "lua/values.h"
#include "runtime/draw.h"
#include "runtime/graph.h"
#include "runtime/stream.h"

static Object *check_queue(lua_State *L) {
  return check_object(L, 1, to_handle(L, 1, KIND_STREAM) ? KIND_STREAM : KIND_CONTEXT, "self",
                      NULL);
}

// Pending results are work that the program has asked for, so they are started too.
static Object *check_filled_queue(lua_State *L) {
  check_queue(L);
  settle_unused(L, 1);
  return check_queue(L);
}

static int method_flush(lua_State *L) {
  const Object *queue = check_filled_queue(L);
  demand(L, lanes_flush(queue->context, stream_lanes(queue)));
  return 0;
}

static int method_synchronize(lua_State *L) {
  const Object *queue = check_filled_queue(L);
  demand(L, context_synchronize(queue->context, stream_lanes(queue), "synchronize"));
  return 0;
}

static int method_in_flight(lua_State *L) {
  push_count(L, lanes_in_flight(check_context(L, 1)));
  return 1;
}

static int method_wait_for_capacity(lua_State *L) {
  Context *context = check_context(L, 1);
  int64_t most = check_integer(L, 2, "max");
  if (most < 1) {
    refuse(L, 2, "max", "at least 1");
  }
  demand(L, context_check_may_wait(context, "waitForCapacity"));
  demand(L, lanes_wait_for_capacity(context, (uint32_t)least((uint64_t)most, UINT32_MAX)));
  return 0;
}

// An unordered stream refuses to wait, so it must never meet work that was put off: neither a
// result that is still pending, nor one that was queued after the wait that should have covered it.
static void finish_pending(lua_State *L) {
  settle_all(L, 1);
  Context *context = check_context(L, 1);
  demand(L, context->recording ? OK : lanes_wait(context, &context->recipes.computed, FOREVER));
}

static int core_new_stream(lua_State *L) {
  bool ordered = lua_toboolean(L, 2);
  check_context(L, 1);
  if (!ordered) {
    finish_pending(L);
  }
  Handle *handle = push_handle(L, KIND_STREAM, 1);
  Stream *stream;
  PERSIST(L, stream_new(check_context(L, 1), ordered, &stream));
  handle->object = &stream->object;
  return 1;
}

static Graph *check_graph(lua_State *L) {
  return CONTAINER(check_object(L, 1, KIND_GRAPH, "self", NULL), Graph, object);
}

// A replay that fails part of the way is not tried again, which would run that part twice.
static int method_replay(lua_State *L) {
  if (check_graph(L)->object.context->recipes.count > 0) {
    PERSIST(L, graph_preserve(check_graph(L)));
  }
  demand(L, graph_replay(check_graph(L)));
  return 0;
}

static int graph_detail(lua_State *L) {
  lua_pushfstring(L, "%d commands", (int)graph_length(check_graph(L)));
  return 1;
}

static int core_is_recording(lua_State *L) {
  lua_pushboolean(L, check_context(L, 1)->recording != NULL);
  return 1;
}

static int method_seed(lua_State *L) {
  check_context(L, 1);
  lua_settop(L, 2);
  uint64_t seed;
  encode_value(L, 2, named_type(L, "u64"), &seed, "the seed");
  Context *context = check_context(L, 1);
  if (context->recording) {
    raise_status(L, fail(ERROR_STATE, "seed cannot be recorded; call it before a replay"));
  }
  draw_seed(context, seed);
  return 0;
}

// Takes a sequence of random numbers for a launch that is not recorded, as its two words.
static int core_take_sequence(lua_State *L) {
  uint64_t sequence = check_context(L, 1)->sequence++;
  push_count(L, sequence & UINT32_MAX);
  push_count(L, sequence >> 32);
  return 2;
}

// Queued work writes its cost records when it ends. They belong in the file that was set when it
// was queued, so this waits for that work before it changes the file.
static int method_costs(lua_State *L) {
  check_context(L, 1);
  settle_unused(L, 1);
  Context *context = check_context(L, 1);
  const char *path = lua_isnoneornil(L, 2) ? NULL : check_text(L, 2, "the path");
  Steps now = lanes_now(context, EVERY_LANE);
  demand(L, context->trace.costs ? lanes_wait(context, &now, FOREVER) : OK);
  demand(L, trace_set_costs(&context->trace, path));
  return 0;
}

static int method_memory(lua_State *L) {
  Context *context = check_context(L, 1);
  const Allocator *from = &context->allocator;
  allocator_read_budget(context);
  // These are copied first, since making the table may run a finalizer that closes the context.
  const struct {
    const char *name;
    uint64_t value;
  } figures[] = {{"active", from->active},
                 {"peak", from->peak},
                 {"cached", from->buffers.bytes},
                 {"mapped", from->mapped},
                 {"peakWithMapped", from->peak_with_mapped},
                 {"pinned", from->pinned},
                 {"reserved", from->reserved},
                 {"budget", from->budget},
                 {"wired", from->wired},
                 {"limit", from->limit},
                 {"cacheLimit", from->cache_limit},
                 {"wiredLimit", from->wired_limit},
                 {"driverAllocations", from->driver_allocations}};
  lua_createtable(L, 0, LENGTH(figures));
  for (size_t place = 0; place < LENGTH(figures); place++) {
    set_count(L, figures[place].name, figures[place].value);
  }
  return 1;
}

static int swap_limit(lua_State *L, uint64_t *limit) {
  uint64_t bytes = check_size(L, 2, "bytes");
  push_count(L, *limit);
  *limit = bytes;
  return 1;
}

static int method_set_memory_limit(lua_State *L) {
  return swap_limit(L, &check_context(L, 1)->allocator.limit);
}

static int method_set_cache_limit(lua_State *L) {
  Context *context = check_context(L, 1);
  swap_limit(L, &context->allocator.cache_limit);
  allocator_trim(context, context->allocator.cache_limit);
  return 1;
}

static int method_set_wired_limit(lua_State *L) {
  Context *context = check_context(L, 1);
  if (check_size(L, 2, "bytes") > context->info->memory) {
    raise_status(L, fail(ERROR_ARGUMENT,
                         "the wired limit must be at most the device's %" PRIu64 " bytes, got %s",
                         context->info->memory, describe(L, 2).text));
  }
  return swap_limit(L, &context->allocator.wired_limit);
}

static int method_can_wire(lua_State *L) {
  lua_pushboolean(L, check_context(L, 1)->info->memory_priority);
  return 1;
}

static int method_clear_cache(lua_State *L) {
  Context *context = check_context(L, 1);
  // Polling lets slabs go at once whose work has finished unnoticed.
  (void)lanes_in_flight(context);
  allocator_free(context);
  context_free_spares(context);
  return 0;
}

static int method_reset_peak(lua_State *L) {
  allocator_reset_peak(&check_context(L, 1)->allocator);
  return 0;
}

void open_contexts(lua_State *L) {
  static const Method of_queues[] = {
      {"flush", method_flush, 1}, {"synchronize", method_synchronize, 1}, {0}};
  static const Method methods[] = {{"inFlight", method_in_flight, 1},
                                   {"waitForCapacity", method_wait_for_capacity, 2},
                                   {"costs", method_costs, 2},
                                   {"seed", method_seed, 2},
                                   {"memory", method_memory, 1},
                                   {"setMemoryLimit", method_set_memory_limit, 2},
                                   {"setCacheLimit", method_set_cache_limit, 2},
                                   {"setWiredLimit", method_set_wired_limit, 2},
                                   {"canWire", method_can_wire, 1},
                                   {"clearCache", method_clear_cache, 1},
                                   {"resetPeak", method_reset_peak, 1},
                                   {0}};
  static const Method of_graphs[] = {{"replay", method_replay, 1}, {0}};
  static const luaL_Reg graph_metamethods[] = {{"__detail", graph_detail}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"newStream", core_new_stream},
                                       {"isRecording", core_is_recording},
                                       {"takeSequence", core_take_sequence},
                                       {NULL, NULL}};
  const State *state = state_of(L);
  register_methods(L, KIND_CONTEXT, of_queues);
  register_methods(L, KIND_STREAM, of_queues);
  register_methods(L, KIND_CONTEXT, methods);
  register_methods(L, KIND_GRAPH, of_graphs);
  register_functions(L, state->metatables[KIND_GRAPH], graph_metamethods);
  set_functions(L, functions);
}
