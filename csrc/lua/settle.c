#include "lua/settle.h"

#include "base/arithmetic.h"
#include "lua/collector.h"
#include "lua/values.h"
#include "runtime/kernel.h"

enum { SPARE_SLOTS = 16 };

// A chain's inputs, copied before any Lua code can change them.
typedef struct Held {
  Run *run;
  Context *context;
  uint64_t scope;
  uint32_t moves;
  bool is_void;
  View views[MAX_CHAIN_INPUTS];
  uint64_t numbers[MAX_CHAIN_INPUTS];
} Held;

// Null unless the value is the handle of an open object. The stack that is searched may
// hold a call's scratch, whose bytes can look like a handle, but which has no metatable.
static Object *open_object_at(lua_State *L, int index) {
  const Handle *handle = to_any_handle(L, index);
  if (!handle || !lua_getmetatable(L, index)) {
    return NULL;
  }
  lua_pop(L, 1);
  return handle->object && !handle->object->closed ? handle->object : NULL;
}

static Context *usable_context(lua_State *L, int index) {
  const Object *object = open_object_at(L, index);
  return object && object_check(object, "self") == OK ? object->context : NULL;
}

static const Buffer *open_buffer_at(lua_State *L, int index) {
  Object *object = to_handle(L, index, KIND_BUFFER) ? open_object_at(L, index) : NULL;
  return object ? CONTAINER(object, Buffer, object) : NULL;
}

// What a failed recording left behind never gets its elements.
static bool can_run(const Recipe *recipe) {
  return !recipe->recording || recipe->recording == recipe->context->recipes.recording;
}

static uint32_t count_moves(const Chain *chain) {
  uint32_t moves = 0;
  for (uint32_t place = 0; place < chain->node_count; place++) {
    moves += chain->recipes[place]->moves;
  }
  return moves;
}

static void push_input(lua_State *L, const Held *held, uint32_t place) {
  const View *view = &held->views[place];
  if (!view->block) {
    push_value(L, view->type, &held->numbers[place]);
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

// Step by step, a chain needs memory for its inner results, which may not be there.
static bool is_urgent(lua_State *L, const Held *held) {
  const Chain *chain = &held->run->chain;
  return state_of(L)->fusing.depth > 0 || held->context->recording ||
         chain->recipes[chain->node_count - 1]->ends_chain ||
         chain_stepwise_bytes(chain) > allocator_spare(&held->context->allocator);
}

// Takes the Held, the context, the consumer and the target.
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
  // Writing a target that the chain reads moves its own inputs too.
  held->is_void = !held->run->target && count_moves(chain) != held->moves;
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
  held->moves = count_moves(chain);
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

// Leaves the result or the error on the stack, and gives which.
static bool try_run(lua_State *L, int index, Held *held) {
  Run *run = held->run;
  const Recipe *last = run->chain.recipes[run->chain.node_count - 1];
  Context *context = held->context = last->context;
  if (!can_run(last)) {
    raise_status(L, fail(ERROR_STATE, "the buffer has no contents: it was made by a call of record "
                                      "that raised an error, and so cannot be replayed"));
  }
  // None of this allocates, so no finalizer can change the chain before it is held.
  push_reference(L, state_of(L)->call_with_inputs);
  lua_pushlightuserdata(L, held);
  push_anchor(L, index, ANCHOR_CONTEXT);
  lua_pushvalue(L, run->consumer ? run->consumer : -1);
  if (run->target) {
    lua_pushvalue(L, run->target);
  } else {
    lua_pushnil(L);
  }
  hold(held);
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
  let_go(held);
  return returned;
}

void settle_open(lua_State *L) {
  push_function(L, call_with_inputs);
  state_of(L)->call_with_inputs = luaL_ref(L, LUA_REGISTRYINDEX);
}

bool settle_run(lua_State *L, int index, Run *run) {
  Held held;
  held.run = run;
  if (!try_run(L, index, &held)) {
    lua_error(L);
  }
  if (held.is_void || !run->consumer) {
    lua_pop(L, 1);
  }
  return !held.is_void;
}

static void step_towards(lua_State *L, int index, Recipe *const *wanted, uint32_t count) {
  Run run;
  run.consumer = run.target = 0;
  run.spent = NULL;
  chain_plan(&run.chain, wanted, count);
  settle_run(L, index, &run);
}

void settle_step(lua_State *L, int index, Recipe *recipe) {
  step_towards(L, index, &recipe, 1);
}

Recipe *recipe_at(lua_State *L, int index) {
  const Buffer *buffer = open_buffer_at(L, index);
  return buffer && buffer->recipe && usable_context(L, index) ? buffer->recipe : NULL;
}

// The one with the longest chain is taken first, since it is the likeliest to be made of the
// others.
bool settle_buffers(lua_State *L, int first, int last) {
  bool any = false;
  for (; last >= first; last--) {
    for (Recipe *wanted[MAX_CHAIN_STORES]; (wanted[0] = recipe_at(L, last));) {
      uint32_t count = 1;
      for (int index = last - 1; index >= first && count < MAX_CHAIN_STORES; index--) {
        wanted[count] = recipe_at(L, index);
        count += wanted[count] && wanted[count]->context == wanted[0]->context;
      }
      for (uint32_t place = 1; place < count; place++) {
        Recipe *other = wanted[place];
        if (other->size > wanted[0]->size) {
          wanted[place] = wanted[0];
          wanted[0] = other;
        }
      }
      luaL_checkstack(L, SPARE_SLOTS, NULL);
      step_towards(L, last, wanted, count);
      any = true;
    }
  }
  return any;
}

void settle_unused(lua_State *L, int index) {
  luaL_checkstack(L, SPARE_SLOTS, NULL);
  for (Context *context; (context = usable_context(L, index)) && !context->recording &&
                         !list_is_empty(&context->recipes.unused);) {
    Recipe *oldest = CONTAINER(context->recipes.unused.next, Recipe, among_unused);
    if (can_run(oldest)) {
      settle_step(L, index, oldest);
    } else {
      recipe_note_use(oldest);
    }
  }
}

// Lists the newest recipes that belong to the present recording, or to none if there is none.
static uint32_t list_newest(const Recipes *recipes, Recipe **wanted) {
  uint32_t count = 0;
  for (Link *link = recipes->pending.previous;
       link != &recipes->pending && count < MAX_CHAIN_STORES; link = link->previous) {
    wanted[count] = CONTAINER(link, Recipe, among_pending);
    count += wanted[count]->recording == recipes->recording;
  }
  return count;
}

bool settle_all(lua_State *L, int index) {
  Recipe *wanted[MAX_CHAIN_STORES];
  Context *context = usable_context(L, index);
  if (context && list_newest(&context->recipes, wanted) > 0) {
    collector_collect(L);
  }
  bool any = false;
  for (uint32_t count;
       (context = usable_context(L, index)) && (count = list_newest(&context->recipes, wanted)) > 0;
       any = true) {
    luaL_checkstack(L, SPARE_SLOTS, NULL);
    step_towards(L, index, wanted, count);
  }
  return any;
}

// Null unless the handle is of a usable buffer that has its elements.
static const Block *block_at(lua_State *L, int index) {
  const Buffer *buffer = open_buffer_at(L, index);
  const Block *block = buffer ? buffer->view.block : NULL;
  return block && block->readers && usable_context(L, index) ? block : NULL;
}

void settle_readers(lua_State *L, int index) {
  for (const Block *block; (block = block_at(L, index));) {
    const Input *reader = block->readers;
    while (reader && !can_run(reader->user)) {
      reader = reader->next;
    }
    if (!reader) {
      return;
    }
    settle_step(L, index, reader->user);
  }
}

// Gives whether it worked. An error of ours is dropped, since the result can still wait.
static bool try_step(lua_State *L, int index, Recipe *recipe) {
  Run run = {.consumer = 0};
  Held held;
  held.run = &run;
  luaL_checkstack(L, SPARE_SLOTS, NULL);
  chain_plan(&run.chain, &recipe, 1);
  if (!can_run(run.chain.recipes[0])) {
    return false;
  }
  bool returned = try_run(L, index, &held);
  push_reference(L, state_of(L)->last_message);
  bool is_ours = lua_rawequal(L, -1, -2);
  lua_pop(L, 1);
  if (!returned && !is_ours) {
    lua_error(L);
  }
  lua_pop(L, 1);
  return returned;
}

void settle_before_close(lua_State *L, int index) {
  for (const Block *block; (block = block_at(L, index));) {
    const Buffer *buffer = open_buffer_at(L, index);
    bool frees = buffer->root == buffer && block->buffers == 1;
    Recipe *reader = frees ? recipes_smaller_than(block) : NULL;
    if (!reader || !try_step(L, index, reader)) {
      return;
    }
  }
}

// Each recipe goes to the end of the list as it is looked at, so the list may change meanwhile.
void settle_hoarders(lua_State *L, bool is_urgent) {
  int index = 1;
  while (index <= lua_gettop(L) && !usable_context(L, index)) {
    index++;
  }
  Context *context = index <= lua_gettop(L) ? usable_context(L, index) : NULL;
  uint32_t left = context && context->recipes.running == 0 ? context->recipes.count : 0;
  if (left > 0) {
    context->recipes.largest = 0;
  }
  for (; left > 0 && (context = usable_context(L, index)) && context->recipes.count > 0; left--) {
    Link *oldest = list_take_first(&context->recipes.pending);
    Recipe *recipe = CONTAINER(oldest, Recipe, among_pending);
    list_append(&context->recipes.pending, oldest);
    context->recipes.largest = greatest(context->recipes.largest, recipe_bytes(recipe));
    bool is_due = is_urgent || recipe->outlived_collection;
    recipe->outlived_collection = true;
    if (is_due && chain_hoards(recipe)) {
      try_step(L, index, recipe);
    }
  }
}
