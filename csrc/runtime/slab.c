#include "runtime/slab.h"

#include <stdlib.h>

#include "runtime/overlay.h"

// A VkBuffer over one block. Where robust access only keeps a shader within the buffer, and not
// within a descriptor's range, this keeps it out of the block's neighbours.
struct Window {
  Retired retired;
  Memory *memory;
};

void slab_cover(Slab *slab, Block *block) {
  *block = (Block){.region = slab->region, .slab = slab, .size = slab->bytes};
  list_init(&block->in_class);
  list_init(&block->by_age);
}

Status slab_new(Context *context, Arena *arena, uint64_t bytes, Block **whole) {
  Allocator *allocator = &context->allocator;
  bool wired = arena->pool == POOL_DEVICE && context->info->memory_priority &&
               allocator->wired + bytes <= allocator->wired_limit;
  Slab *slab = malloc(sizeof *slab);
  Block *block = malloc(sizeof *block);
  Region region;
  Status status = slab && block
                      ? memory_allocate(context->device, arena->kind, bytes, wired, &region)
                      : out_of_host_memory();
  if (status != OK || !slab || !block) {
    free(slab);
    free(block);
    return status;
  }
  *slab = (Slab){.context = context,
                 .pool = arena->pool,
                 .arena = arena,
                 .region = region,
                 .bytes = bytes,
                 .wired = wired};
  slab_cover(slab, block);
  arena->slab_bytes += bytes;
  allocator->reserved += bytes;
  allocator->wired += wired ? bytes : 0;
  *whole = block;
  return OK;
}

Status block_split(Block *block, uint64_t size, Block **front) {
  Block *made = malloc(sizeof *made);
  if (!made) {
    return out_of_host_memory();
  }
  slab_cover(block->slab, made);
  made->hazard = block->hazard;
  made->region = block->region;
  made->size = size;
  made->before = block->before;
  made->after = block;
  if (made->before) {
    made->before->after = made;
  }
  block->before = made;
  block->size -= size;
  Region *rest = &block->region;
  rest->offset += size;
  rest->address += size;
  rest->host = rest->host ? rest->host + size : NULL;
  rest->host_visible = rest->host_visible ? rest->host_visible + size : NULL;
  *front = made;
  return OK;
}

static void destroy_window(Context *context, Retired *retired) {
  Window *window = CONTAINER(retired, Window, retired);
  memory_free(context->device, window->memory);
  free(window);
}

static void absorb(Block *block, Block *neighbour) {
  steps_merge(&block->hazard.used, &neighbour->hazard.used);
  steps_merge(&block->hazard.written, &neighbour->hazard.written);
  block->size += neighbour->size;
  if (neighbour->before) {
    neighbour->before->after = neighbour->after;
  }
  if (neighbour->after) {
    neighbour->after->before = neighbour->before;
  }
  list_remove(&neighbour->in_class);
  free(neighbour);
}

void block_merge(Block *block) {
  block_drop_images(block);
  if (block->window) {
    block->window->retired = (Retired){.steps = block->hazard.used, .destroy = destroy_window};
    lanes_retire(block->slab->context, &block->window->retired);
    block->window = NULL;
  }
  Block *before = block->before;
  Block *after = block->after;
  if (before && before->vacant) {
    block->region = before->region;
    absorb(block, before);
  }
  if (after && after->vacant) {
    absorb(block, after);
  }
  block->vacant = true;
}

Status block_window(Block *block, Memory **memory, uint64_t *offset) {
  const Context *context = block->slab->context;
  if (context->info->exact_bounds || block_fills_slab(block)) {
    *memory = block->region.memory;
    *offset = block->region.offset;
    return OK;
  }
  if (!block->window) {
    Window *window = malloc(sizeof *window);
    if (!window) {
      return out_of_host_memory();
    }
    Status status = memory_window(context->device, &block->region, block->size, &window->memory);
    if (status != OK) {
      free(window);
      return status;
    }
    block->window = window;
  }
  *memory = block->window->memory;
  *offset = 0;
  return OK;
}

static void destroy_slab(Context *context, Retired *retired) {
  Slab *slab = CONTAINER(retired, Slab, retired);
  memory_free(context->device, slab->region.memory);
  if (slab->lease) {
    list_append(slab->lease->returned, &slab->lease->link);
  }
  context->allocator.unfinished_imports -= slab_is_callers(slab);
  mapping_close(&slab->file);
  context->allocator.retiring -= slab->bytes;
  context->allocator.reserved -= slab->arena ? slab->bytes : 0;
  free(slab);
}

void slab_retire(Block *whole) {
  Slab *slab = whole->slab;
  Context *context = slab->context;
  slab->retired = (Retired){.steps = whole->hazard.used, .destroy = destroy_slab};
  free(whole);
  if (slab->arena) {
    slab->arena->slab_bytes -= slab->bytes;
  }
  context->allocator.wired -= slab->wired ? slab->bytes : 0;
  context->allocator.retiring += slab->bytes;
  lanes_retire(context, &slab->retired);
}

Status slabs_await_retired(Context *context) {
  Steps steps = {0};
  for (Link *link = context->retired.next; link != &context->retired; link = link->next) {
    steps_merge(&steps, &CONTAINER(link, Retired, link)->steps);
  }
  return lanes_wait(context, &steps, FOREVER);
}
