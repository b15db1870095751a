#include "lua/running.h"

#include "lua/collector.h"
#include "lua/values.h"
#include "runtime/kernel.h"

enum { SPARE_SLOTS = 16 };

// A chain's inputs, copied before any Lua code can change them.
typedef struct Held {
  const Run *run;
  Context *context;
  uint64_t scope;
  uint32_t writes; // of all its blocks, when it began
  bool is_void;
  View views[MAX_CHAIN_INPUTS];
  NumberBytes numbers[MAX_CHAIN_INPUTS];
} Held;

static uint32_t count_writes(const Held *held) {
  uint32_t writes = 0;
  for (uint32_t place = 0; place < held->run->chain.input_count; place++) {
    writes += held->views[place].block ? held->views[place].block->writes : 0;
  }
  return writes;
}

// A chain that has written one of its own inputs cannot be run again.
static bool reads_own_target(lua_State *L, const Held *held, int index) {
  const Block *target = held->run->target ? peek_buffer(L, index, "out", NULL)->view.block : NULL;
  for (uint32_t place = 0; target && place < held->run->chain.input_count; place++) {
    if (held->views[place].block == target) {
      return true;
    }
  }
  return false;
}

// An integer past 2^53 may have been given as a float, on a Lua that has no other form for it.
static void push_number(lua_State *L, const Type *type, NumberBytes number) {
  uint64_t bits = number.low;
  bool is_signed = type->kind == TYPE_SIGNED;
  double real = is_signed ? (double)(int64_t)bits : (double)bits;
  bool is_wide = type->size == sizeof bits && (is_signed || type->kind == TYPE_UNSIGNED);
  if (is_wide && real < (is_signed ? 0x1p63 : 0x1p64) &&
      (is_signed ? (uint64_t)(int64_t)real : (uint64_t)real) == bits) {
    lua_pushnumber(L, real);
  } else {
    push_value(L, type, &number);
  }
}

static void push_input(lua_State *L, const Held *held, uint32_t place) {
  const View *view = &held->views[place];
  if (!view->block) {
    push_number(L, view->type, held->numbers[place]);
    return;
  }
  Handle *handle = push_handle_in(L, KIND_BUFFER, 2);
  Buffer *buffer;
  PERSIST(L, buffer_over(check_context(L, 2), view, &buffer));
  handle->object = &buffer->object;
}

// The stored nodes' elements are the values from `first` up, in order.
static void fulfil(lua_State *L, const Chain *chain, int first) {
  for (uint32_t place = 0; place < chain->node_count; place++) {
    Recipe *recipe = chain->recipes[place];
    if (chain->nodes[place].flags & NODE_STORED) {
      const Buffer *result = peek_buffer(L, first++, "a chain's result", recipe->context);
      if (!result->view.block || result->view.block->bytes != recipe_bytes(recipe)) {
        luaL_error(L, "a chain's result does not fit its recipe");
      }
      if (!recipe->done) {
        recipe_fulfil(recipe, result->view.block);
      }
    }
  }
}

// Whether the chain must be one kernel now, though the caller then waits for the compiler. One
// reason is that the inner results of its steps would not fit in memory.
static bool is_urgent(lua_State *L, const Held *held) {
  const Chain *chain = &held->run->chain;
  return state_of(L)->fusing.depth > 0 || held->context->recording ||
         chain->recipes[chain->node_count - 1]->ends_chain ||
         chain_stepwise_bytes(chain) > allocator_spare(&held->context->allocator);
}

// Its arguments are the Held, the context, the consumer and the target.
static int call_with_inputs(lua_State *L) {
  enum { CONSUMER = 3, TARGET, FIRST_INPUT };
  Held *held = lua_touserdata(L, 1);
  const Chain *chain = &held->run->chain;
  int count = (int)chain->input_count;
  luaL_checkstack(L, 2 * count + SPARE_SLOTS, NULL);
  for (uint32_t place = 0; place < chain->input_count; place++) {
    push_input(L, held, place);
  }
  if (held->run->consumer) {
    lua_pushvalue(L, CONSUMER);
  } else {
    push_hook(L, "runChain");
  }
  lua_pushvalue(L, 2);
  lua_pushlstring(L, (const char *)chain->nodes, chain->node_count * sizeof(Node));
  push_count(L, chain->count);
  lua_pushboolean(L, is_urgent(L, held));
  lua_pushvalue(L, TARGET);
  for (int place = 0; place < count; place++) {
    lua_pushvalue(L, FIRST_INPUT + place);
  }
  int results = held->run->consumer ? 1 : (int)chain->store_count;
  lua_call(L, 5 + count, results);
  held->is_void = count_writes(held) != held->writes && !reads_own_target(L, held, TARGET);
  if (!held->is_void) {
    chain_note_run(chain);
    fulfil(L, chain, FIRST_INPUT + count);
  }
  const Handle *kept = held->run->consumer ? to_handle(L, -1, KIND_BUFFER) : NULL;
  if (kept && kept->object && !kept->object->closed) {
    scope_spare(held->scope, kept->object);
  }
  // The scope would close these too, but leave their structs to the collector.
  for (int index = FIRST_INPUT; index <= lua_gettop(L) - (kept != NULL); index++) {
    if (to_handle(L, index, KIND_BUFFER)) {
      handle_close(L, index);
    }
  }
  return 1;
}

static void hold(Held *held) {
  const Chain *chain = &held->run->chain;
  context_hold(held->context);
  held->scope = scope_begin(held->context);
  held->context->recipes.running++;
  for (uint32_t place = 0; place < chain->node_count; place++) {
    recipe_retain(chain->recipes[place]);
  }
  for (uint32_t place = 0; place < chain->input_count; place++) {
    held->views[place] = chain->inputs[place]->view;
    held->numbers[place] = chain->inputs[place]->number;
    if (held->views[place].block) {
      block_retain(held->views[place].block);
    }
  }
  held->writes = count_writes(held);
}

static void let_go(const Held *held) {
  const Chain *chain = &held->run->chain;
  scope_end(held->context, held->scope, &KERNEL_CLASS);
  held->context->recipes.running--;
  for (uint32_t place = 0; place < chain->node_count; place++) {
    recipe_release(chain->recipes[place]);
  }
  for (uint32_t place = 0; place < chain->input_count; place++) {
    block_release(held->views[place].block);
  }
  context_let_go(held->context);
}

Outcome run_protected(lua_State *L, int index, const Run *run) {
  const Recipe *last = run->chain.recipes[run->chain.node_count - 1];
  Context *context = last->context;
  Held held;
  held.run = run;
  held.context = context;
  luaL_checkstack(L, SPARE_SLOTS, NULL);
  // None of this allocates, so no finalizer can change the chain before it is held.
  push_reference(L, state_of(L)->call_with_inputs);
  lua_pushlightuserdata(L, &held);
  push_anchor(L, index, ANCHOR_CONTEXT);
  lua_pushvalue(L, run->consumer ? run->consumer : -1); // with no consumer, any value will do
  if (run->target) {
    lua_pushvalue(L, run->target);
  } else {
    lua_pushnil(L);
  }
  hold(&held);
  if (run->spent) {
    recipe_drop(run->spent);
  }
  // A result from before a recording is computed once, and not at each replay.
  Tape *tape = context->recording;
  uint64_t recording = context->recipes.recording;
  context->recording = last->recording ? tape : NULL;
  context->recipes.recording = last->recording;
  bool returned = lua_pcall(L, 4, 1, 0) == 0;
  context->recording = tape;
  context->recipes.recording = recording;
  let_go(&held);
  if (!returned) {
    return RUN_RAISED;
  }
  return held.is_void ? RUN_VOID : RUN_DONE;
}

void run_plan(Run *run, Recipe *const *wanted, uint32_t count) {
  run->consumer = run->target = 0;
  run->spent = NULL;
  chain_plan(&run->chain, wanted, count);
}

void running_open(lua_State *L) {
  push_function(L, call_with_inputs);
  state_of(L)->call_with_inputs = luaL_ref(L, LUA_REGISTRYINDEX);
}
