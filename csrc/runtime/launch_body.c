// A body's launch: its range, its outputs, and the variant that fits its arguments.
#include <string.h>

#include "base/arithmetic.h"
#include "runtime/draw.h"
#include "runtime/launch.h"
#include "runtime/measure.h"

typedef struct Header {
  uint64_t fault_record;
  uint32_t pipeline, count;
} Header;

// The counted arguments, and the counters of the outputs that were made for them.
typedef struct Counting {
  uint32_t length_count, copy_count;
  Length lengths[MAX_BODY_PARAMETERS];
  const View *copies[MAX_BODY_PARAMETERS];
} Counting;

static Shape shape_of(const Operand *operand) {
  Shape shape = operand->view->layout.shape;
  shape.rank = operand->rank;
  return shape.rank > 0 ? shape : (Shape){1, {1}};
}

static bool is_vector_of(const Type *type, const View *view) {
  const Shape *shape = &view->layout.shape;
  return type->kind == TYPE_ARRAY && type->element == view->type && type->packed &&
         type_is_scalar(view->type) && shape->dims[shape->rank - 1] == type->count;
}

static Status read_operand(const Parameter *parameter, const Argument *argument, Operand *operand) {
  const Buffer *buffer = argument->buffer;
  operand->type = argument->type;
  operand->value = argument->bytes;
  operand->view = buffer ? &buffer->view : NULL;
  operand->counted = parameter->role == ROLE_WHOLE && buffer &&
                     ((!parameter->writes && buffer_is_counted(buffer)) ||
                      (parameter->has_edge && buffer->view.layout.count == 0));
  operand->length_address = 0;
  if (!buffer) {
    return OK;
  }
  const Shape *shape = &buffer->view.layout.shape;
  operand->rank = shape->rank;
  operand->dense = buffer->dense;
  if (buffer->view.type != operand->type) {
    if (!is_vector_of(operand->type, operand->view)) {
      return fail(ERROR_ARGUMENT, "'%s' must be a buffer of %s, got one of %s with shape %s%s",
                  parameter->name, operand->type->name, buffer->view.type->name,
                  shape_text(shape).text, conversion_advice(operand->type, buffer->view.type));
    }
    operand->rank--;
  }
  if (parameter->role == ROLE_WHOLE && operand->rank != parameter->rank) {
    return fail(ERROR_ARGUMENT, "'%s' must be a buffer of %s with rank %d, got the shape %s",
                parameter->name, operand->type->name, parameter->rank, shape_text(shape).text);
  }
  bool is_limited = parameter->names_shape || parameter->has_edge || parameter->appends;
  for (int axis = 0; is_limited && axis < operand->rank; axis++) {
    if (shape->dims[axis] > INT32_MAX) {
      const char *use = parameter->appends ? "_append" : "'s edge rule";
      return fail(ERROR_ARGUMENT, "%s%s limits an axis to 2^31 - 1, got the shape %s",
                  parameter->name, parameter->names_shape ? "_shape" : use, shape_text(shape).text);
    }
  }
  return OK;
}

static Status imply_range(const Launch *launch, Walker *walker) {
  const Signature *signature = walker->signature;
  const char *widest = NULL;
  bool grown = false;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Parameter *parameter = &signature->parameters[place];
    if (parameter->role != ROLE_ELEMENT || !walker->operands[place].view) {
      continue;
    }
    Shape shape = shape_of(&walker->operands[place]);
    if (!widest) {
      walker->range = shape;
      widest = parameter->name;
    } else if (!shape_equals(&walker->range, &shape)) {
      grown = true;
      if (!shape_broadcast(&walker->range, &shape)) {
        return fail(
            ERROR_ARGUMENT, "the shape %s of '%s' does not broadcast with the shape %s of '%s'",
            shape_text(&shape).text, parameter->name, shape_text(&walker->range).text, widest);
      }
    }
  }
  if (!widest) {
    return fail(ERROR_ARGUMENT,
                "no per-element buffer gives kernel '%s' its range; use launch(range, ...)",
                launch->kernel->label->name);
  }
  Axes axes = grown ? shape_axes(&walker->range) : (Axes){0};
  return grown ? shape_from_axes(&axes, &walker->range) : OK;
}

static Status check_element(const Walker *walker, const Parameter *parameter,
                            const Operand *operand, bool counted) {
  Shape shape = shape_of(operand);
  if (counted && operand->rank == 0) {
    return fail(ERROR_UNSUPPORTED,
                "'%s' is a counted view, which cannot stand for one vector" TRIM_ADVICE,
                parameter->name);
  }
  if (counted && walker->range.rank != operand->rank) {
    return fail(ERROR_UNSUPPORTED,
                "'%s' is a counted view, so the range must have rank %d, got %s" TRIM_ADVICE,
                parameter->name, operand->rank, shape_text(&walker->range).text);
  }
  if (shape_equals(&shape, &walker->range)) {
    return OK;
  }
  Shape both = shape;
  bool exact = parameter->writes || counted;
  if (exact || !shape_broadcast(&both, &walker->range) || !shape_equals(&both, &walker->range)) {
    return fail(ERROR_ARGUMENT, "'%s' has the shape %s, but must %s the range %s", parameter->name,
                shape_text(&shape).text, exact ? "have that of" : "broadcast to",
                shape_text(&walker->range).text);
  }
  return OK;
}

static Status find_range(const Launch *launch, Walker *walker, Counting *counting) {
  const Signature *signature = walker->signature;
  if (signature->cooperates) {
    return fail(ERROR_ARGUMENT, "kernel '%s' calls barrier(), so it runs only by dispatch",
                launch->kernel->label->name);
  }
  TRY(launch->extent == EXTENT_RANGE ? shape_from_axes(&launch->size, &walker->range)
                                     : imply_range(launch, walker));
  walker->count = shape_count(&walker->range);
  for (int axis = 0; signature->names_coordinates && axis < walker->range.rank; axis++) {
    if (walker->range.dims[axis] > INT32_MAX) {
      return fail(ERROR_ARGUMENT, "coord and range limit an axis to 2^31 - 1, got %s",
                  shape_text(&walker->range).text);
    }
  }
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Buffer *buffer = launch->arguments[place].buffer;
    if (signature->parameters[place].role == ROLE_ELEMENT && buffer) {
      TRY(check_element(walker, &signature->parameters[place], &walker->operands[place],
                        buffer_is_counted(buffer)));
      if (buffer_is_counted(buffer)) {
        counting->lengths[counting->length_count++] = buffer_length(buffer);
      }
    }
  }
  return OK;
}

static Status check_grouped(const Launch *launch, Walker *walker) {
  for (uint32_t place = 0; place < walker->signature->parameter_count; place++) {
    const Parameter *parameter = &walker->signature->parameters[place];
    if (parameter->role == ROLE_ELEMENT && !launch->arguments[place].bytes) {
      return fail(ERROR_ARGUMENT,
                  "dispatch takes no per-element buffer such as '%s'; declare it as %s[]",
                  parameter->name, parameter->name);
    }
  }
  walker->range = (Shape){1, {0}};
  walker->count = 0;
  return OK;
}

static Status make_output(Launch *launch, const Walker *walker, Counting *counting,
                          Argument *argument) {
  Context *context = launch->work.context;
  TRY(buffer_new(context, POOL_DEVICE, argument->type, &walker->range, &argument->buffer));
  argument->made = true;
  if (counting->length_count > 0) {
    const Type *word = counting->lengths[0].counter->type;
    TRY(buffer_new(context, POOL_DEVICE, word, &(Shape){1, {1}}, &argument->counter));
    buffer_own_counter(argument->buffer, argument->counter);
    counting->copies[counting->copy_count++] = &argument->counter->view;
  }
  return OK;
}

static Buffer *counter_of(const Buffer *buffer) {
  return buffer && buffer_is_counted(buffer) ? CONTAINER(buffer->counter.owner, Buffer, object)
                                             : NULL;
}

// The counter changes while the kernel runs, so no argument may reach it in another way. A counted
// argument may share it, since that one's length is taken before.
static Status check_counter_alone(const Launch *launch, uint32_t place, const Buffer *counter) {
  const Signature *signature = &launch->kernel->signature;
  for (uint32_t other = 0; other < signature->parameter_count; other++) {
    const Buffer *buffer = launch->arguments[other].buffer;
    bool appends = other != place && signature->parameters[other].appends;
    const Buffer *second = appends ? counter_of(buffer) : NULL;
    if ((buffer && buffer_overlap(counter, buffer) != OVERLAP_NONE) ||
        (second && buffer_overlap(counter, second) != OVERLAP_NONE)) {
      return fail(ERROR_OVERLAP, "the counter of '%s' is written, and is shared with '%s'",
                  signature->parameters[place].name, signature->parameters[other].name);
    }
  }
  return OK;
}

static Status reach_counter(Launch *launch, uint32_t place, Operand *operand) {
  const char *name = launch->kernel->signature.parameters[place].name;
  const Buffer *buffer = launch->arguments[place].buffer;
  const Buffer *counter = counter_of(buffer);
  if (!counter || buffer->skip != 0 || buffer->step != 1) {
    return fail(ERROR_ARGUMENT,
                "%s_append needs a counted view, such as buffer:counted(counter), got %s", name,
                counter ? "a slice of one" : "a plain buffer");
  }
  TRY(buffer_check_writable(counter, "the counter"));
  TRY(block_check_contents(launch->work.context, counter->view.block));
  TRY(check_counter_alone(launch, place, counter));
  work_use(&launch->work, counter->view.block, true);
  operand->counter_address = view_address(&counter->view);
  return OK;
}

static Status reach_buffers(Launch *launch, Walker *walker, Counting *counting) {
  for (uint32_t place = 0; place < walker->signature->parameter_count; place++) {
    const Parameter *parameter = &walker->signature->parameters[place];
    Argument *argument = &launch->arguments[place];
    Operand *operand = &walker->operands[place];
    if (!argument->buffer && !argument->bytes) {
      TRY(make_output(launch, walker, counting, argument));
      TRY(read_operand(parameter, argument, operand));
    }
    const View *view = operand->view;
    if (!view) {
      continue;
    }
    TRY(parameter->appends ? reach_counter(launch, place, operand) : OK);
    work_use(&launch->work, view->block, parameter->writes);
    launch->work.command.bytes += view_bytes(view);
    // A vector's components must lie side by side.
    if (operand->rank < view->layout.shape.rank && view->layout.strides[operand->rank] != 1) {
      TRY(launch_dense_copy(launch, view, parameter->writes, &operand->view));
      operand->dense = true;
    }
  }
  return OK;
}

// The length is taken before the kernel starts, which may itself write the counter.
static Status measure_whole(Work *work, const Buffer *buffer, Operand *operand) {
  Block *plan;
  TRY(work_take(work, POOL_DEVICE, PLAN_BYTES, &plan));
  operand->length_address = plan->region.address + PLAN_LENGTH_OFFSET;
  Length length = buffer_length(buffer);
  Measure measure = {.lengths = &length, .length_count = 1, .scale = 1, .span = 1};
  return measure_lengths(work->context, &measure, plan, 0);
}

static size_t header_bytes(const Signature *signature) {
  return HEADER_BYTES + (signature->draws ? sizeof(Draw) : 0);
}

// The arguments were packed once to find their size, but without the addresses of any lengths.
static Status pack(Launch *launch, Walker *walker, uint32_t count, size_t size) {
  Work *work = &launch->work;
  const Variant *variant = &launch->variant;
  bool has_lengths = variant->counted;
  for (uint32_t place = 0; place < walker->signature->parameter_count; place++) {
    if (walker->operands[place].counted) {
      TRY(measure_whole(work, launch->arguments[place].buffer, &walker->operands[place]));
      has_lengths = true;
    }
  }
  uint8_t *rest = work->push + header_bytes(walker->signature);
  Header header = {.pipeline = work->command.pipeline->id, .count = count};
  memcpy(work->push, &header, sizeof header);
  if (variant->spills) {
    Block *spill;
    TRY(work_take(work, POOL_ARGUMENTS, size, &spill));
    variant_pack(walker, variant, spill->region.host, size);
    memcpy(rest, &spill->region.address, sizeof spill->region.address);
  } else if (has_lengths) {
    variant_pack(walker, variant, rest, size);
  }
  return OK;
}

Status launch_body(Launch *launch) {
  Work *work = &launch->work;
  Variant *variant = &launch->variant;
  const Signature *signature = &launch->kernel->signature;
  bool grouped = launch->extent == EXTENT_GROUPS || launch->extent == EXTENT_INDIRECT;
  // These structs are large, and zeroing them would take longer than the rest of a launch. So only
  // the fields that are read get a value.
  Walker walker;
  Counting counting;
  walker.signature = signature;
  walker.length_address = 0;
  counting.length_count = counting.copy_count = 0;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    TRY(read_operand(&signature->parameters[place], &launch->arguments[place],
                     &walker.operands[place]));
  }
  TRY(grouped ? check_grouped(launch, &walker) : find_range(launch, &walker, &counting));
  TRY(reach_buffers(launch, &walker, &counting));
  if (!grouped && walker.count == 0 && counting.copy_count == 0) {
    return OK;
  }

  // A counter gives the length of the first axis. Choosing a variant may merge that axis with
  // others, so the size of a row is taken first.
  uint32_t count =
      walker.count / (counting.length_count > 0 ? (uint32_t)greatest(walker.range.dims[0], 1) : 1);
  variant_choose(&walker, grouped, counting.length_count > 0, variant);
  uint64_t groups = grouped ? 0 : variant_groups(&walker, variant);
  variant->folded = variant->counted || groups > work->context->info->limits.groups[0];
  size_t header = header_bytes(signature);
  size_t room = signature->push_bytes - header;
  size_t size = variant_pack(&walker, variant, work->push + header, room);
  variant->spills = size > room || variant_must_spill(&walker);
  Pipeline *pipeline = kernel_pipeline(launch->kernel, variant, variant_key_bytes(signature));
  if (!pipeline || launch->probes) {
    launch->missed = !pipeline;
    return OK;
  }
  work_set_pipeline(work, pipeline, NULL, header + (variant->spills ? sizeof(uint64_t) : size));
  work->command.draws = signature->draws;

  if (grouped) {
    TRY(launch_set_groups(launch, &launch->size, signature->threads[0]));
  } else if (variant->counted) {
    Measure measure = {
        counting.lengths, counting.length_count, count, variant_span(&walker, variant),
        counting.copies,  counting.copy_count};
    TRY(measure_work(work, &measure, &walker.length_address));
  } else if (variant->folded) {
    work_set_groups(work, groups);
  } else {
    memcpy(work->command.dispatch.groups, (uint32_t[]){(uint32_t)groups, 1, 1},
           sizeof work->command.dispatch.groups);
  }
  return pack(launch, &walker, count, size);
}
