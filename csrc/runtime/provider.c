#include "runtime/provider.h"

static Budget vulkan_budget(Context *context) {
  return memory_budget(context->device);
}

static Status vulkan_clear(Buffer *buffer) {
  return transfer_fill(buffer, NULL);
}

const Provider VULKAN_PROVIDER = {.name = "vulkan",
                                  .close = vulkan_close,
                                  .synchronize = vulkan_synchronize,
                                  .budget = vulkan_budget,
                                  .take = vulkan_take,
                                  .release = vulkan_release,
                                  .clear = vulkan_clear,
                                  .write = vulkan_write,
                                  .read = vulkan_read,
                                  .stage = vulkan_stage,
                                  .fetch = vulkan_fetch,
                                  .dispatch = vulkan_dispatch,
                                  .end_kernel = vulkan_end_kernel};
