#include "runtime/recipe.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "runtime/copy.h"

// How far along a block's readers a search for an equal view goes.
enum { NEARBY_READERS = 8 };
// One copy moves fewer than 2^32 elements.
#define PIECE_BYTES (2048 * MIB)

static void join(Input **list, Input *input) {
  input->next = *list;
  input->link = list;
  if (*list) {
    (*list)->link = &input->next;
  }
  *list = input;
}

// NOLINTBEGIN(misc-no-recursion): a chain's limit on nodes bounds the depth
static void let_go(Input *input) {
  if (!input->recipe && !input->view.block) {
    return;
  }
  *input->link = input->next;
  if (input->next) {
    input->next->link = input->link;
  }
  if (input->recipe) {
    recipe_release(input->recipe);
  } else {
    block_release(input->view.block);
  }
  input->recipe = NULL;
  input->view.block = NULL;
}

static void let_go_of_inputs(Recipe *recipe) {
  for (uint32_t place = 0; place < recipe->step.input_count; place++) {
    let_go(&recipe->inputs[place]);
  }
}

void recipe_release(Recipe *recipe) {
  if (--recipe->references == 0) {
    let_go_of_inputs(recipe);
    free(recipe);
  }
}
// NOLINTEND(misc-no-recursion)

void recipe_retain(Recipe *recipe) {
  recipe->references++;
}

static void read_from(Input *input, Block *block) {
  block_retain(block);
  let_go(input);
  input->view.block = block;
  join(&block->readers, input);
}

// Whether the buffer has contents, a length that is known here, and no way to be written unseen.
static bool may_wait(const Buffer *buffer, const Context *context) {
  const Block *block = buffer->view.block;
  uint64_t made_in = buffer->recipe ? buffer->recipe->recording : 0;
  return buffer->object.context == context && !buffer_is_counted(buffer) &&
         (!made_in || made_in == context->recipes.recording) &&
         (!block || (block_pool(block) == POOL_DEVICE && !block->exposed && !block->shared &&
                     !block->lent && (!block->unreplayed || context->recording)));
}

static bool find_shape(const Context *context, const Step *step, const Given *operands,
                       Shape *shape) {
  *shape = (Shape){1, {1}};
  for (const Given *operand = operands; operand < operands + step->input_count; operand++) {
    if (operand->buffer && !(may_wait(operand->buffer, context) &&
                             shape_broadcast(shape, &operand->buffer->view.layout.shape))) {
      return false;
    }
  }
  double count = 1;
  for (int axis = 0; axis < shape->rank; axis++) {
    count *= shape->dims[axis];
  }
  if (step->reduces) {
    shape->dims[shape->rank - 1] = 1;
  }
  return count > 0 && count <= MAX_COUNT;
}

static void take_operand(Input *input, Recipe *user, const Given *operand) {
  const Buffer *buffer = operand->buffer;
  input->user = user;
  input->recipe = buffer ? buffer->recipe : NULL;
  input->number = operand->number;
  input->view.type = operand->type;
  input->view.block = NULL;
  if (!buffer) {
    return;
  }
  input->view.layout = buffer->view.layout;
  if (input->recipe) {
    recipe_retain(input->recipe);
    recipe_note_use(input->recipe);
    join(&input->recipe->users, input);
  } else {
    read_from(input, buffer->view.block);
  }
}

Status recipe_defer(Context *context, const Step *step, const Given *operands, Buffer **made) {
  Recipes *recipes = &context->recipes;
  Shape shape;
  *made = NULL;
  if (recipes->unordered_streams > 0 || !find_shape(context, step, operands, &shape)) {
    return OK;
  }
  Recipe *recipe = malloc(sizeof *recipe + step->input_count * sizeof(Input));
  if (!recipe) {
    return out_of_host_memory();
  }
  View view = {.type = step->type};
  layout_dense(&shape, &view.layout);
  Status status = buffer_adopt(context, &view, made);
  if (status != OK) {
    free(recipe);
    return status;
  }
  recipes->history = recipes->history << 16 ^ step->id;
  *recipe = (Recipe){.context = context,
                     .step = *step,
                     .shape = shape,
                     .count = view.layout.count,
                     .references = 1,
                     .buffer = *made,
                     .recording = recipes->recording,
                     .history = recipes->history,
                     .serial = ++recipes->serial};
  (*made)->recipe = recipe;
  list_append(&recipes->pending, &recipe->among_pending);
  list_append(&recipes->unused, &recipe->among_unused);
  recipes->largest = greatest(recipes->count++ > 0 ? recipes->largest : 0, recipe_bytes(recipe));
  for (uint32_t place = 0; place < step->input_count; place++) {
    take_operand(&recipe->inputs[place], recipe, &operands[place]);
  }
  return OK;
}

void recipe_abandon(Recipe *recipe) {
  list_remove(&recipe->among_pending);
  list_remove(&recipe->among_unused);
  recipe->context->recipes.count--;
  recipe->buffer->recipe = NULL;
  recipe->buffer = NULL;
  recipe_release(recipe);
}

void recipe_drop(Recipe *recipe) {
  let_go_of_inputs(recipe);
  object_close(&recipe->buffer->object);
}

void recipe_note_use(Recipe *recipe) {
  list_remove(&recipe->among_unused);
}

void recipe_fulfil(Recipe *recipe, Block *block) {
  recipe_retain(recipe);
  recipe->done = true;
  while (recipe->users) {
    read_from(recipe->users, block);
  }
  if (recipe->buffer) {
    block_retain(block);
    block->buffers++;
    recipe->buffer->view.block = block;
    recipe_abandon(recipe);
  }
  let_go_of_inputs(recipe);
  recipe_release(recipe);
}

static Input *concerned(const Context *context, Input *reader) {
  while (reader && context->recording && reader->user->recording != context->recipes.recording) {
    reader = reader->next;
  }
  return reader;
}

static Status copy_block(Context *context, Block *to, Block *from) {
  static const Type BYTE = {.kind = TYPE_OPAQUE, .size = 1, .alignment = 1};
  for (uint64_t done = 0; done < from->bytes; done += PIECE_BYTES) {
    Layout piece;
    layout_dense(&(Shape){1, {(uint32_t)least(from->bytes - done, PIECE_BYTES)}}, &piece);
    piece.offset = done;
    TRY(copy_all(context, &(View){to, &BYTE, piece}, &(View){from, &BYTE, piece}));
  }
  return OK;
}

static Status preserve_block(Context *context, Block *block) {
  Block *copy;
  TRY(block_take(context, POOL_DEVICE, block->bytes, &copy));
  Status status = copy_block(context, copy, block);
  copy->is_unread_copy = true;
  for (Input *reader = concerned(context, block->readers), *next; status == OK && reader;
       reader = next) {
    next = concerned(context, reader->next);
    reader->user->moves++;
    read_from(reader, copy);
  }
  block_release(copy);
  return status;
}

static Status preserve_view(Context *context, Input *reader) {
  View original = reader->view;
  View copy;
  TRY(view_take(context, POOL_DEVICE, original.type, &original.layout.shape, &copy));
  Status status = copy_all(context, &copy, &original);
  copy.block->is_unread_copy = true;
  for (int seen = 0; status == OK && reader && seen < NEARBY_READERS; seen++) {
    Input *next = concerned(context, reader->next);
    if (view_equals(&reader->view, &original)) {
      reader->user->moves++;
      reader->view.layout = copy.layout;
      read_from(reader, copy.block);
    }
    reader = next;
  }
  block_release(copy.block);
  return status;
}

// Either way, no more is copied than the calls would have read had they run at once. So writing one
// row of a large array, while another row has a pending reader, costs only a row.
Status recipes_preserve(Context *context, Block *block) {
  uint64_t bytes = 0;
  for (Input *reader = concerned(context, block->readers); reader && bytes < block->bytes;
       reader = concerned(context, reader->next)) {
    bytes += view_bytes(&reader->view);
  }
  if (bytes >= block->bytes && bytes > 0) {
    return preserve_block(context, block);
  }
  for (Input *reader; (reader = concerned(context, block->readers));) {
    TRY(preserve_view(context, reader));
  }
  return OK;
}

bool recipes_may_keep(const Buffer *buffer, const Recipe *ignored) {
  const Context *context = buffer->object.context;
  const Block *block = buffer->view.block;
  if (buffer->root != buffer || buffer->object.borrower_count > 0 || context->recording ||
      !may_wait(buffer, context)) {
    return false;
  }
  uint32_t holders = 1;
  bool is_read = false;
  for (const Input *reader = block->readers; reader; reader = reader->next) {
    holders++;
    is_read = is_read || reader->user != ignored;
  }
  return is_read && holders == block->references;
}

Recipe *recipes_smaller_than(const Block *block) {
  uint64_t bytes = 0;
  for (const Input *reader = block->readers; reader && bytes < block->bytes;
       reader = reader->next) {
    bytes += recipe_bytes(reader->user);
  }
  return block->readers && bytes < block->bytes ? block->readers->user : NULL;
}
