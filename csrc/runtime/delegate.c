#include "runtime/delegate.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "os/process.h"
#include "runtime/provider.h"
#include "runtime/slab.h"
#include "runtime/work.h"

// A backend does not tell how much memory it has, so Lua's collector is paced as if it had this.
#define ASSUMED_BUDGET (4096 * MIB)

// The context comes first, so that freeing it frees all of this.
typedef struct Delegate {
  Context context;
  Provider provider;
  const Backend *backend;
  BackendDevice *device;
  DeviceInfo info;
  Slab slab; // has no memory, and only leads from every block to the context
} Delegate;

typedef struct DelegatedBlock {
  Block block;
  BackendMemory *memory;
} DelegatedBlock;

static Delegate *delegate_of(Context *context) {
  return CONTAINER(context, Delegate, context);
}

// Each module has its own message for the latest failure, so the backend's is copied to ours.
static Status relay(const Backend *backend, Status status) {
  return status == OK ? OK : fail(status, "%s", backend->message());
}

static Status conclude(Context *context, Status status) {
  context->lost |= status == ERROR_LOST;
  return relay(delegate_of(context)->backend, status);
}

// Calls a function of the context's backend on its device.
#define HAND_OVER(context, function, ...) \
  conclude(context, \
           delegate_of(context)->backend->function(delegate_of(context)->device, __VA_ARGS__))

static void delegate_close(Context *context) {
  delegate_of(context)->backend->close(delegate_of(context)->device);
}

static Status delegate_synchronize(Context *context, uint32_t lanes, const char *action) {
  (void)lanes, (void)action;
  const Delegate *delegate = delegate_of(context);
  return conclude(context, delegate->backend->synchronize(delegate->device));
}

static Budget delegate_budget(Context *context) {
  (void)context;
  return (Budget){.bytes = ASSUMED_BUDGET};
}

// Within the SPI, only a snapshot asks for POOL_PINNED.
static Status delegate_take(Context *context, Pool pool, uint64_t bytes, bool idle, Block **taken) {
  (void)idle;
  TRY(allocator_check_size(context, bytes));
  DelegatedBlock *made = calloc(1, sizeof *made);
  Status status = made ? HAND_OVER(context, allocate, bytes, pool == POOL_PINNED, &made->memory)
                       : out_of_host_memory();
  if (status != OK) {
    free(made);
    return status;
  }
  made->block = (Block){.bytes = bytes, .references = 1, .slab = &delegate_of(context)->slab};
  context->allocator.active += bytes;
  *taken = &made->block;
  return OK;
}

static BackendMemory *memory_of(Block *block) {
  return CONTAINER(block, DelegatedBlock, block)->memory;
}

static void delegate_release(Block *block) {
  Context *context = block->slab->context;
  context->allocator.active -= block->bytes;
  delegate_of(context)->backend->free_memory(memory_of(block));
  free(CONTAINER(block, DelegatedBlock, block));
}

// A backend's new memory is zeroed already.
static Status delegate_clear(Buffer *buffer) {
  (void)buffer;
  return OK;
}

// The SPI transfers only dense views.
static BackendBytes bytes_of(const View *view, Range range) {
  return (BackendBytes){memory_of(view->block), view_offset(view) + range.first * view->type->size,
                        range.count * view->type->size};
}

static Status delegate_write(Buffer *buffer, Range range, const void *data) {
  return HAND_OVER(buffer->object.context, write, bytes_of(&buffer->view, range), data);
}

static Status delegate_read(Context *context, const View *view, Range range, void *data) {
  return HAND_OVER(context, read, bytes_of(view, range), data);
}

static Status delegate_stage(Buffer *buffer, Snapshot *snapshot) {
  Range all = {0, buffer->view.layout.count};
  return HAND_OVER(buffer->object.context, stage, bytes_of(&buffer->view, all),
                   memory_of(snapshot->elements.block));
}

// A backend has no counted views, so `count` is all of the snapshot.
static Status delegate_fetch(Context *context, const Snapshot *snapshot, uint32_t count,
                             void *data) {
  (void)count;
  return HAND_OVER(context, fetch, memory_of(snapshot->elements.block), data);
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

static void delegate_end_kernel(Kernel *kernel) {
  if (kernel->delegated) {
    delegate_of(kernel->object.context)->backend->free_program(kernel->delegated);
  }
}

static Status delegate_dispatch(const Binding *binding, const uint32_t *words) {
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
  Delegate *delegate = calloc(1, sizeof *delegate);
  if (!delegate) {
    return out_of_host_memory();
  }
  delegate->backend = backend;
  DeviceInfo *infos = calloc(MAX_DEVICES, sizeof *infos);
  Status status = infos ? open_device(delegate, choice, infos) : out_of_host_memory();
  free(infos);
  if (status != OK) {
    free(delegate);
    return status;
  }
  delegate->provider = (Provider){.name = backend->name,
                                  .only_spi = true,
                                  .close = delegate_close,
                                  .synchronize = delegate_synchronize,
                                  .budget = delegate_budget,
                                  .take = delegate_take,
                                  .release = delegate_release,
                                  .clear = delegate_clear,
                                  .write = delegate_write,
                                  .read = delegate_read,
                                  .stage = delegate_stage,
                                  .fetch = delegate_fetch,
                                  .dispatch = delegate_dispatch,
                                  .end_kernel = delegate_end_kernel};
  delegate->slab = (Slab){.context = &delegate->context, .pool = POOL_DEVICE};
  delegate->context.provider = &delegate->provider;
  context_init(&delegate->context, &delegate->info);
  *opened = &delegate->context;
  return OK;
}
