#include "runtime/delegate.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "os/process.h"
#include "runtime/work.h"

typedef struct DelegatedBlock {
  Block block;
  Context *context;
  BackendMemory *memory;
} DelegatedBlock;

static Status relay(const Backend *backend, Status status) {
  return status == OK ? OK : fail(status, "%s", backend->message());
}

static Status conclude(Context *context, Status status) {
  context->lost |= status == ERROR_LOST;
  return relay(context->delegate->backend, status);
}

// Calls a function of the context's backend on its device.
#define HAND_OVER(context, function, ...) \
  conclude(context, \
           (context)->delegate->backend->function((context)->delegate->device, __VA_ARGS__))

static Status open_device(Delegate *delegate, const DeviceChoice *choice, DeviceInfo *infos) {
  const Backend *backend = delegate->backend;
  uint32_t count;
  uint32_t index;
  TRY(relay(backend, backend->list(infos, &count)));
  TRY(devices_choose(infos, count, choice, &index));
  delegate->info = infos[index];
  return relay(backend, backend->open(index, &delegate->device));
}

Status delegate_open(const Backend *backend, const DeviceChoice *choice, Context **opened) {
  // Forks are detected only after the first process_lock, and a backend does not take that lock.
  process_lock();
  process_unlock();
  Delegate delegate = {.backend = backend};
  DeviceInfo *infos = calloc(MAX_DEVICES, sizeof *infos);
  Context *context = calloc(1, sizeof *context + sizeof delegate);
  Status status = infos && context ? open_device(&delegate, choice, infos) : out_of_host_memory();
  free(infos);
  if (status != OK) {
    free(context);
    return status;
  }
  context->delegate = (Delegate *)(context + 1);
  *context->delegate = delegate;
  context_init(context, &context->delegate->info);
  *opened = context;
  return OK;
}

void delegate_close(Context *context) {
  context->delegate->backend->close(context->delegate->device);
}

Status delegate_synchronize(Context *context) {
  return conclude(context, context->delegate->backend->synchronize(context->delegate->device));
}

Status delegate_take(Context *context, Pool pool, uint64_t bytes, Block **taken) {
  DelegatedBlock *made = calloc(1, sizeof *made);
  Status status = made ? HAND_OVER(context, allocate, bytes, pool == POOL_PINNED, &made->memory)
                       : out_of_host_memory();
  if (status != OK) {
    free(made);
    return status;
  }
  made->context = context;
  *taken = &made->block;
  return OK;
}

void delegate_release(Block *block) {
  DelegatedBlock *own = CONTAINER(block, DelegatedBlock, block);
  own->context->allocator.active -= block->bytes;
  own->context->delegate->backend->free_memory(own->memory);
  free(own);
}

static BackendMemory *memory_of(Block *block) {
  return CONTAINER(block, DelegatedBlock, block)->memory;
}

static BackendBytes bytes_of(const View *view, Range range) {
  return (BackendBytes){memory_of(view->block), view_offset(view) + range.first * view->type->size,
                        range.count * view->type->size};
}

Status delegate_write(Context *context, const View *view, Range range, const void *data) {
  return HAND_OVER(context, write, bytes_of(view, range), data);
}

Status delegate_read(Context *context, const View *view, Range range, void *data) {
  return HAND_OVER(context, read, bytes_of(view, range), data);
}

Status delegate_stage(Context *context, const View *view, Block *snapshot) {
  return HAND_OVER(context, stage, bytes_of(view, (Range){0, view->layout.count}),
                   memory_of(snapshot));
}

Status delegate_fetch(Context *context, Block *snapshot, void *data) {
  return HAND_OVER(context, fetch, memory_of(snapshot), data);
}

Status delegate_check_code(Context *context, const char *code, size_t bytes) {
  BackendSource source = {.code = code, .code_bytes = bytes};
  return HAND_OVER(context, compile, &source, NULL);
}

Status delegate_compile(Kernel *kernel, const char *code, size_t bytes) {
  const Signature *signature = &kernel->signature;
  BackendSource source = {.code = code,
                          .code_bytes = bytes,
                          .entrypoint = kernel->label->name,
                          .slot_count = signature->parameter_count,
                          .uniform_bytes = signature->uniforms[0].bytes};
  for (uint32_t place = 0; place < source.slot_count; place++) {
    const Parameter *parameter = &signature->parameters[place];
    source.reads += !parameter->writes;
    source.least_bytes[place] = greatest(parameter->minimum_bytes, parameter->stride);
  }
  return HAND_OVER(kernel->object.context, compile, &source, &kernel->delegated);
}

void delegate_end_kernel(Kernel *kernel) {
  kernel->object.context->delegate->backend->free_program(kernel->delegated);
}

Status delegate_dispatch(const Binding *binding, const uint32_t *words) {
  const Signature *signature = &binding->kernel->signature;
  uint64_t groups = divide_up(binding->count, signature->threads[0]);
  BackendDispatch dispatch = {.program = binding->kernel->delegated,
                              .uniforms = words,
                              .columns = (uint32_t)least(groups, GRID_WIDTH),
                              .rows = (uint32_t)divide_up(groups, GRID_WIDTH)};
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    dispatch.slots[place] = memory_of(binding_buffer(binding, place)->view.block);
  }
  return HAND_OVER(binding->object.context, dispatch, &dispatch);
}
