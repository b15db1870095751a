#include "runtime/launch.h"

#include "base/arithmetic.h"
#include "runtime/copy.h"
#include "runtime/measure.h"

// An invocation may read and write its own element through two names, if one of them only reads.
static bool may_be_same(const Parameter *a, const Parameter *b, const Argument *first,
                        const Argument *second) {
  return a->role == ROLE_ELEMENT && b->role == ROLE_ELEMENT && !(a->writes && b->writes) &&
         first->type->size == second->type->size;
}

static Status check_writes(const Launch *launch) {
  const Signature *signature = &launch->kernel->signature;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Parameter *parameter = &signature->parameters[place];
    const Argument *argument = &launch->arguments[place];
    if (!parameter->writes || !argument->buffer) {
      continue;
    }
    TRY(buffer_check_writable(argument->buffer, parameter->name));
    if (signature_is_our_shader(signature)) {
      continue;
    }
    if (parameter->reads) {
      TRY(block_check_contents(launch->work.context, argument->buffer->view.block));
    }
    for (uint32_t other = 0; other < signature->parameter_count; other++) {
      const Argument *second = &launch->arguments[other];
      Overlap overlap = other != place && second->buffer
                            ? buffer_overlap(argument->buffer, second->buffer)
                            : OVERLAP_NONE;
      if (overlap == OVERLAP_SOME ||
          (overlap == OVERLAP_SAME &&
           !may_be_same(parameter, &signature->parameters[other], argument, second))) {
        return fail(ERROR_OVERLAP, "'%s' is written, and shares elements with '%s'",
                    parameter->name, signature->parameters[other].name);
      }
    }
  }
  return OK;
}

// The caller has listed the original among the kernel's accesses too. If the kernel is admitted,
// the copy back to the original therefore cannot be refused as busy or mapped.
Status launch_dense_copy(Launch *launch, const View *original, bool written, const View **dense) {
  DenseCopy *copy = &launch->dense_copies[launch->dense_copy_count];
  *copy = (DenseCopy){.original = original, .dense.type = original->type, .written = written};
  layout_dense(&original->layout.shape, &copy->dense.layout);
  TRY(work_take(&launch->work, POOL_DEVICE, view_bytes(original), &copy->dense.block));
  launch->work.accesses[launch->work.command.access_count - 1].writes = written;
  launch->dense_copy_count++;
  *dense = &copy->dense;
  return copy_all(launch->work.context, *dense, original);
}

Status launch_set_groups(Launch *launch, const Axes *groups, uint32_t threads) {
  Work *work = &launch->work;
  if (launch->extent == EXTENT_INDIRECT) {
    const View *view = &launch->indirect->view;
    // A grid that one of our own kernels wrote is within the device's limits already, so it needs
    // no check.
    if (launch->kernel->signature.library && view_bytes(view) >= PLAN_BYTES) {
      work_use(work, view->block, false);
      work_set_indirect(work, view->block);
      return OK;
    }
    TRY(buffer_check_uncounted(launch->indirect, "dispatch"));
    if (view->type->kind != TYPE_UNSIGNED || view->type->size != 4 || view->layout.count != 3) {
      return fail(ERROR_ARGUMENT, "a buffer of groups must hold three u32, got %s of shape %s",
                  view->type->name, shape_text(&view->layout.shape).text);
    }
    return measure_grid(work, view, threads);
  }
  if (signature_is_our_shader(&launch->kernel->signature) && groups->rank == 1) {
    work_set_groups(work, (uint64_t)groups->at[0]);
    return OK;
  }
  const uint32_t *limits = work->context->info->limits.groups;
  bool fits = groups->rank <= 3;
  double invocations = threads;
  for (int axis = 0; axis < 3; axis++) {
    int64_t count = axis < groups->rank ? groups->at[axis] : 1;
    fits &= count >= 0 && count <= limits[axis];
    invocations *= (double)count;
    work->command.dispatch.groups[axis] = (uint32_t)count;
  }
  if (!fits) {
    return fail(ERROR_ARGUMENT, "the groups %s pass the device's limit of %s groups",
                axes_text(groups).text,
                shape_text(&(Shape){3, {limits[0], limits[1], limits[2]}}).text);
  }
  if (invocations > MAX_COUNT) {
    return fail(ERROR_ARGUMENT, "the groups %s pass the limit of 4294967295 (2^32 - 1) invocations",
                axes_text(groups).text);
  }
  return OK;
}

Status launch_check_storage(const Parameter *parameter, const Buffer *buffer) {
  const Type *type = buffer->view.type;
  if (parameter->stride && type->size != parameter->stride && type != parameter->scalar) {
    return fail(ERROR_ARGUMENT,
                "'%s' has an array stride of %" PRIu32 " bytes, but the buffer's %s takes %" PRIu32,
                parameter->name, parameter->stride, type->name, type->size);
  }
  if (view_bytes(&buffer->view) < parameter->minimum_bytes) {
    return fail(ERROR_ARGUMENT,
                "'%s' needs at least %" PRIu64 " bytes, but the buffer has %" PRIu64,
                parameter->name, parameter->minimum_bytes, view_bytes(&buffer->view));
  }
  return OK;
}

static Status assemble(Launch *launch) {
  TRY(check_writes(launch));
  return launch->kernel->signature.kind == KERNEL_BODY ? launch_body(launch)
                                                       : launch_shader(launch);
}

static Status end_writes(const Launch *launch) {
  const Signature *signature = &launch->kernel->signature;
  Status status = OK;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Buffer *buffer = launch->arguments[place].buffer;
    Block *block = buffer && signature->parameters[place].writes ? buffer->view.block : NULL;
    if (block && (block->unreplayed || block->synchronous)) {
      bool whole = view_bytes(&buffer->view) == block->bytes;
      Status ended = block_end_write(launch->work.context, block, whole);
      status = status == OK ? ended : status;
    }
  }
  return status;
}

Status launch_run(Launch *launch) {
  Context *context = launch->kernel->object.context;
  launch->missed = false;
  launch->dense_copy_count = 0;
  work_begin(&launch->work, context);
  Status status = assemble(launch);
  // Ending the work releases its scratch blocks, but the dense copies must last until they are
  // copied back.
  for (uint32_t place = 0; place < launch->dense_copy_count; place++) {
    block_retain(launch->dense_copies[place].dense.block);
  }
  status = work_end(&launch->work, status);
  bool ran = status == OK && !launch->missed && !launch->probes;
  for (uint32_t place = 0; place < launch->dense_copy_count; place++) {
    const DenseCopy *copy = &launch->dense_copies[place];
    // The kernel is queued by now. A status such as `memory` would make the caller try again and
    // run it twice, so a failure here loses the context.
    if (ran && copy->written && copy_all(context, copy->original, &copy->dense) != OK) {
      status = lanes_lose(context);
      ran = false;
    }
    block_release(copy->dense.block);
  }
  if (status == OK && !launch->missed) {
    status = end_writes(launch);
  }
  for (uint32_t place = 0; !ran && place < launch->kernel->signature.parameter_count; place++) {
    Argument *argument = &launch->arguments[place];
    if (argument->made) {
      buffer_discard(argument->buffer);
      buffer_discard(argument->counter);
      *argument = (Argument){.type = argument->type};
    }
  }
  return status;
}
