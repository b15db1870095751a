#include "lua/settle.h"

#include "base/arithmetic.h"
#include "lua/collector.h"
#include "lua/hoarding.h"

bool settle_run(lua_State *L, int index, const Run *run) {
  if (!recipe_can_run(run->chain.recipes[run->chain.node_count - 1])) {
    raise_status(L, fail(ERROR_STATE, "the buffer has no contents: it was made by a call of record "
                                      "that raised an error, and so cannot be replayed"));
  }
  if (hoarding_make_room(L, index, run)) {
    return false;
  }
  Outcome outcome = run_protected(L, index, run);
  if (outcome == RUN_RAISED) {
    lua_error(L);
  }
  if (outcome == RUN_VOID || !run->consumer) {
    lua_pop(L, 1);
  }
  return outcome == RUN_DONE;
}

static void step_towards(lua_State *L, int index, Recipe *const *wanted, uint32_t count) {
  Run run;
  run_plan(&run, wanted, count);
  settle_run(L, index, &run);
}

void settle_step(lua_State *L, int index, Recipe *recipe) {
  step_towards(L, index, &recipe, 1);
}

// The result with the longest chain is taken first, since it is the likeliest to be made of the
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
      step_towards(L, last, wanted, count);
      any = true;
    }
  }
  return any;
}

void settle_unused(lua_State *L, int index) {
  for (Context *context; (context = usable_context_at(L, index)) && !context->recording &&
                         !list_is_empty(&context->recipes.unused);) {
    Recipe *oldest = CONTAINER(context->recipes.unused.next, Recipe, among_unused);
    if (recipe_can_run(oldest)) {
      settle_step(L, index, oldest);
    } else {
      recipe_note_use(oldest);
    }
  }
}

// Lists the newest recipes that belong to the present recording, or to none if there is none.
static uint32_t list_newest(const Recipes *recipes, Recipe **wanted) {
  uint64_t most =
      least(recipes->recording ? recipes->recorded_count : recipes->count, MAX_CHAIN_STORES);
  uint32_t count = 0;
  for (Link *link = recipes->pending.previous; link != &recipes->pending && count < most;
       link = link->previous) {
    wanted[count] = CONTAINER(link, Recipe, among_pending);
    count += wanted[count]->recording == recipes->recording;
  }
  return count;
}

void settle_all(lua_State *L, int index) {
  Recipe *wanted[MAX_CHAIN_STORES];
  Context *context = usable_context_at(L, index);
  if (context && list_newest(&context->recipes, wanted) > 0) {
    collector_collect(L);
  }
  for (uint32_t count; (context = usable_context_at(L, index)) &&
                       (count = list_newest(&context->recipes, wanted)) > 0;) {
    step_towards(L, index, wanted, count);
  }
}

void settle_readers(lua_State *L, int index) {
  for (const Buffer *buffer; (buffer = usable_buffer_at(L, index));) {
    const Input *reader = buffer->view.block->readers;
    while (reader && !recipe_can_run(reader->user)) {
      reader = reader->next;
    }
    if (!reader) {
      return;
    }
    settle_step(L, index, reader->user);
  }
}
