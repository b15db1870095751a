#include "runtime/allocator.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "base/prefetch.h"
#include "runtime/delegate.h"
#include "runtime/slab.h"

// A class's first slab is small, and each later one as large as those before together.
#define FIRST_SLAB_BYTES (256 * KIB)
#define LAST_SLAB_BYTES (64 * MIB)
#define LAST_SCRATCH_SLAB_BYTES (4 * MIB)
// The smallest blocks hold totals and counters, which the host often reads. This much of them gets
// a peephole, since the window for that may have only 256 MiB.
#define PEEPHOLE_BUDGET (32 * MIB)
// Rather than pass these, the host waits for the device.
#define SCRATCH_BUDGET (96 * MIB)
#define RETIRING_BUDGET (64 * MIB)

enum { MOST_BUSY_BLOCKS = 4 };

static bool is_scratch(Pool pool) {
  return pool == POOL_STAGING || pool == POOL_ARGUMENTS;
}

static Cache *cache_of(Context *context, Pool pool) {
  return is_scratch(pool) ? &context->allocator.scratch : &context->allocator.buffers;
}

// Rounds `*bytes` up to its class's size: by at most an eighth, or for scratch to a power of two.
static unsigned size_class(Pool pool, uint64_t *bytes) {
  uint64_t units = divide_up(greatest(*bytes, 1), BLOCK_ALIGNMENT);
  if (is_scratch(pool) && units > 1) {
    units = (uint64_t)1 << (64 - __builtin_clzll(units - 1));
  }
  unsigned shift = units <= 16 ? 0 : (unsigned)(60 - __builtin_clzll(units - 1));
  uint64_t steps = ((units - 1) >> shift) + 1;
  *bytes = (steps << shift) * BLOCK_ALIGNMENT;
  return 8 * shift + (unsigned)steps - 1;
}

void allocator_init(Context *context) {
  Allocator *allocator = &context->allocator;
  allocator->limit = context->info->memory;
  allocator->cache_limit = context->info->memory / 2;
  list_init(&allocator->buffers.by_age);
  list_init(&allocator->scratch.by_age);
  for (Pool pool = 0; pool < POOL_COUNT; pool++) {
    for (unsigned class = 0; class < CLASS_COUNT; class ++) {
      list_init(&allocator->classes[pool][class].cached);
      list_init(&allocator->classes[pool][class].vacant);
    }
  }
}

static void destroy_slab(Context *context, Retired *retired) {
  Slab *slab = CONTAINER(retired, Slab, retired);
  while (slab->blocks) {
    Block *block = slab->blocks;
    slab->blocks = block->sibling;
    memory_free(context->device, block->window);
    free(block);
  }
  memory_free(context->device, slab->region.memory);
  if (slab->lease) {
    list_append(slab->lease->returned, &slab->lease->link);
  }
  context->allocator.unfinished_imports -= slab_is_callers(slab);
  mapping_close(&slab->file);
  context->allocator.retiring -= slab->bytes;
  free(slab);
}

void slab_retire(Slab *slab) {
  Context *context = slab->context;
  slab->retired.destroy = destroy_slab;
  for (Block *block = slab->blocks; block; block = block->sibling) {
    steps_merge(&slab->retired.steps, &block->hazard.used);
    list_remove(&block->in_class);
  }
  if (slab->class) {
    slab->class->slab_bytes -= slab->bytes;
    slab->class->carving = slab->class->carving == slab ? NULL : slab->class->carving;
  }
  context->allocator.wired -= slab->wired ? slab->bytes : 0;
  context->allocator.retiring += slab->bytes;
  lanes_retire(context, &slab->retired);
}

static void uncache(Block *block) {
  cache_of(block->slab->context, block->slab->pool)->bytes -= block->slab->block_bytes;
  list_remove(&block->by_age);
  list_remove(&block->in_class);
}

static void trim(Cache *cache, uint64_t bytes) {
  while (cache->bytes > bytes) {
    Block *block = CONTAINER(cache->by_age.next, Block, by_age);
    uncache(block);
    list_append(&block->slab->class->vacant, &block->in_class);
    if (--block->slab->held == 0) {
      slab_retire(block->slab);
    }
  }
}

void allocator_trim(Context *context, uint64_t bytes) {
  trim(&context->allocator.buffers, bytes);
}

void allocator_free(Context *context) {
  trim(&context->allocator.buffers, 0);
  trim(&context->allocator.scratch, 0);
}

void allocator_reset_peak(Allocator *allocator) {
  allocator->peak = allocator->active;
  allocator->peak_with_mapped = allocator->active + allocator->mapped;
}

Status slabs_await_retired(Context *context) {
  Steps steps = {0};
  for (Link *link = context->retired.next; link != &context->retired; link = link->next) {
    steps_merge(&steps, &CONTAINER(link, Retired, link)->steps);
  }
  return lanes_wait(context, &steps, FOREVER);
}

// The host must find scratch idle. A buffer may still be in use, but not in another lane, or
// unrelated streams would wait for each other.
static bool is_reusable(Context *context, Pool pool, const Link *link) {
  Steps pending = CONTAINER(link, Block, in_class)->hazard.used;
  if (!is_scratch(pool)) {
    pending.lanes &= ~(1U << lanes_current(context));
  }
  return !pending.lanes || lanes_reached(context, &pending);
}

static Block *find_reusable(Context *context, Pool pool, Link *list) {
  Link *newest = list->previous;
  if (newest != list && !is_scratch(pool) && is_reusable(context, pool, newest)) {
    return CONTAINER(newest, Block, in_class);
  }
  Link *oldest = list->next;
  return oldest != list && is_reusable(context, pool, oldest) ? CONTAINER(oldest, Block, in_class)
                                                              : NULL;
}

// The newest cached block that a command could write with no barrier before it. Null asks for one
// more block, which a class gets only while it has few.
static Block *find_idle(Context *context, SizeClass *class) {
  unsigned lane = lanes_current(context);
  unsigned seen = 0;
  for (Link *link = class->cached.previous; link != &class->cached; link = link->previous) {
    Block *block = CONTAINER(link, Block, in_class);
    if (steps_at(&block->hazard.used, lane) < context->lanes[lane].step &&
        is_reusable(context, POOL_DEVICE, link)) {
      return block;
    }
    if (++seen == MOST_BUSY_BLOCKS) {
      return find_reusable(context, POOL_DEVICE, &class->cached);
    }
  }
  return NULL;
}

static Block *reuse(Context *context, Pool pool, SizeClass *class, bool idle) {
  Block *block = idle ? find_idle(context, class) : find_reusable(context, pool, &class->cached);
  if (block) {
    uncache(block);
    // The collector frees more blocks at once than the processor's cache holds.
    prefetch(CONTAINER(class->cached.previous->previous, Block, in_class), sizeof *block);
  } else if ((block = find_reusable(context, pool, &class->vacant))) {
    list_remove(&block->in_class);
    block->slab->held++;
  }
  // Other lanes are done with it, and their faults are no concern of its next user.
  if (block) {
    block->hazard.used.lanes &= 1U << lanes_current(context);
    block->hazard.written.lanes &= 1U << lanes_current(context);
  }
  return block;
}

static Status allocate_region(Context *context, Slab *slab) {
  static const MemoryKind kinds[POOL_COUNT] = {MEMORY_DEVICE, MEMORY_HOST, MEMORY_HOST,
                                               MEMORY_SHARED};
  Allocator *allocator = &context->allocator;
  slab->wired = slab->pool == POOL_DEVICE && context->info->memory_priority &&
                allocator->wired + slab->bytes <= allocator->wired_limit;
  bool peeped = slab->pool == POOL_DEVICE && slab->block_bytes == BLOCK_ALIGNMENT &&
                slab->class->slab_bytes < PEEPHOLE_BUDGET;
  return memory_allocate(context->device, peeped ? MEMORY_PEEPED : kinds[slab->pool], slab->bytes,
                         slab->wired, &slab->region);
}

// When the driver refuses, it gets back all that can be spared and is asked for the least.
static Status back_slab(Context *context, Slab *slab, uint64_t needed) {
  Allocator *allocator = &context->allocator;
  if (!is_scratch(slab->pool)) {
    uint64_t claimed = allocator->active + allocator->mapped + needed;
    trim(&allocator->buffers, allocator->limit - least(allocator->limit, claimed));
  }
  if (allocator->retiring > RETIRING_BUDGET) {
    TRY(slabs_await_retired(context));
  }
  Status status = allocate_region(context, slab);
  if (status != ERROR_MEMORY) {
    return status;
  }
  allocator_free(context);
  TRY(slabs_await_retired(context));
  slab->bytes = slab->block_bytes;
  return allocate_region(context, slab);
}

static Status add_slab(Context *context, Pool pool, SizeClass *class, uint64_t block_bytes,
                       uint64_t needed) {
  Slab *slab = malloc(sizeof *slab);
  if (!slab) {
    return out_of_host_memory();
  }
  uint64_t most = is_scratch(pool) ? LAST_SCRATCH_SLAB_BYTES : LAST_SLAB_BYTES;
  uint64_t wanted = least(greatest(class->slab_bytes, FIRST_SLAB_BYTES), most);
  *slab = (Slab){.context = context,
                 .pool = pool,
                 .class = class,
                 .block_bytes = block_bytes,
                 .bytes = greatest(wanted / block_bytes, 1) * block_bytes};
  Status status = back_slab(context, slab, needed);
  if (status != OK) {
    free(slab);
    return status;
  }
  class->carving = slab;
  class->slab_bytes += slab->bytes;
  context->allocator.wired += slab->wired ? slab->bytes : 0;
  context->allocator.driver_allocations += !is_scratch(pool);
  return OK;
}

void slab_carve(Slab *slab, Block *block) {
  *block = (Block){.region = slab->region, .slab = slab, .sibling = slab->blocks};
  block->region.offset += slab->carved;
  block->region.address += slab->carved;
  block->region.host = slab->region.host ? slab->region.host + slab->carved : NULL;
  block->region.peephole = slab->region.peephole ? slab->region.peephole + slab->carved : NULL;
  list_init(&block->in_class);
  slab->blocks = block;
  slab->carved += slab->block_bytes;
  slab->held++;
}

// Within its budget scratch grows. Past it, the oldest of the class is awaited, or others dropped.
static Status bound_scratch(Context *context, Pool pool, SizeClass *class, uint64_t bytes,
                            Block **block) {
  Cache *cache = &context->allocator.scratch;
  if (cache->bytes + bytes <= SCRATCH_BUDGET) {
    return OK;
  }
  trim(cache, SCRATCH_BUDGET - least(SCRATCH_BUDGET, list_is_empty(&class->cached) ? bytes : 0));
  if (!list_is_empty(&class->cached)) {
    TRY(lanes_wait(context, &CONTAINER(class->cached.next, Block, in_class)->hazard.used, FOREVER));
    *block = reuse(context, pool, class, false);
  }
  return OK;
}

static Status find_block(Context *context, Pool pool, uint64_t bytes, bool idle, Block **found) {
  uint64_t block_bytes = bytes;
  SizeClass *class = &context->allocator.classes[pool][size_class(pool, &block_bytes)];
  *found = reuse(context, pool, class, idle && bytes <= LAST_SLAB_BYTES);
  if (!*found && is_scratch(pool)) {
    TRY(bound_scratch(context, pool, class, block_bytes, found));
  }
  if (*found) {
    return OK;
  }
  Block *block = malloc(sizeof *block);
  Status status = block ? OK : out_of_host_memory();
  if (block && (!class->carving || class->carving->carved == class->carving->bytes)) {
    block_bytes = least(block_bytes, context->info->limits.allocation_bytes);
    status = add_slab(context, pool, class, block_bytes, bytes);
  }
  if (status != OK) {
    free(block);
    return status;
  }
  slab_carve(class->carving, block);
  *found = block;
  return OK;
}

Status allocator_check_limit(const Allocator *allocator, uint64_t bytes) {
  uint64_t used = allocator->active + allocator->mapped;
  if (bytes > 0 && used + bytes > allocator->limit) {
    return fail(ERROR_MEMORY,
                "%" PRIu64 " more bytes would pass the memory limit of %" PRIu64 ", with %" PRIu64
                " in use",
                bytes, allocator->limit, used);
  }
  return OK;
}

void allocator_note_peak(Allocator *allocator) {
  allocator->peak = greatest(allocator->peak, allocator->active);
  allocator->peak_with_mapped =
      greatest(allocator->peak_with_mapped, allocator->active + allocator->mapped);
}

Status allocator_check_size(const Context *context, uint64_t bytes) {
  if (bytes > context->info->limits.allocation_bytes) {
    return fail(ERROR_MEMORY,
                "%" PRIu64 " bytes pass the device's limit allocationBytes of %" PRIu64, bytes,
                context->info->limits.allocation_bytes);
  }
  return OK;
}

static Status take(Context *context, Pool pool, uint64_t bytes, bool idle, Block **taken) {
  Allocator *allocator = &context->allocator;
  uint64_t began = trace_clock(&context->trace);
  TRY(allocator_check_size(context, bytes));
  TRY(allocator_check_limit(allocator, is_scratch(pool) ? 0 : bytes));
  Block *block;
  TRY(context->delegate ? delegate_take(context, pool, bytes, &block)
                        : find_block(context, pool, bytes, idle, &block));
  block->bytes = bytes;
  block->references = 1;
  if (!is_scratch(pool)) {
    allocator->active += bytes;
    allocator_note_peak(allocator);
    trace_note(&context->trace, "allocation", NULL, bytes, began);
  }
  *taken = block;
  return OK;
}

Status block_take(Context *context, Pool pool, uint64_t bytes, Block **taken) {
  return take(context, pool, bytes, false, taken);
}

Status block_take_idle(Context *context, uint64_t bytes, Block **taken) {
  return take(context, POOL_DEVICE, bytes, true, taken);
}

void block_retain(Block *block) {
  block->references++;
}

void block_release(Block *block) {
  if (!block || --block->references > 0) {
    return;
  }
  Slab *slab = block->slab;
  if (!slab) {
    delegate_release(block);
    return;
  }
  Context *context = slab->context;
  if (block->shared) {
    // A release cannot fail, and this does only without memory or without a device.
    (void)lanes_follow_host(context, &block->hazard.used);
    block->shared = false;
  }
  if (block->exposed) {
    steps_merge(&block->hazard.used, &context->exposed.written);
    steps_merge(&block->hazard.written, &context->exposed.written);
    block->exposed = false;
    context->exposed_count--;
  }
  if (slab->pool == POOL_IMPORTED) {
    import_end(block);
    return;
  }
  Cache *cache = cache_of(context, slab->pool);
  list_append(&slab->class->cached, &block->in_class);
  list_append(&cache->by_age, &block->by_age);
  cache->bytes += slab->block_bytes;
  if (!is_scratch(slab->pool)) {
    context->allocator.active -= block->bytes;
    trim(cache, context->allocator.cache_limit);
  }
}

Pool block_pool(const Block *block) {
  return block->slab ? block->slab->pool : POOL_DEVICE;
}

// Uses from before count as reads of the exposed memory, so the next kernel follows them.
void block_expose(Block *block) {
  Context *context = block->slab->context;
  if (!block->exposed) {
    block->exposed = true;
    context->exposed_count++;
    steps_merge(&context->exposed.used, &block->hazard.used);
  }
}

void block_conflicts(const Context *context, const Block *block, bool writes, Steps *needed) {
  steps_merge(needed, hazard_conflicts(&block->hazard, writes));
  if (block->exposed) {
    steps_merge(needed, &context->exposed.written);
  }
}

Status block_window(Block *block, Memory **memory, uint64_t *offset) {
  const Slab *slab = block->slab;
  if (slab->context->info->exact_bounds || slab->bytes == slab->block_bytes) {
    *memory = block->region.memory;
    *offset = block->region.offset;
    return OK;
  }
  if (!block->window) {
    TRY(memory_window(slab->context->device, &block->region, slab->block_bytes, &block->window));
  }
  *memory = block->window;
  *offset = 0;
  return OK;
}
