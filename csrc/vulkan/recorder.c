#include "vulkan/internal.h"

#include <stdlib.h>

#define ACTION "record work"

// A pool holds at least the largest dispatch.
enum { POOL_SETS = 8 * MAX_SETS, POOL_DESCRIPTORS = 8 * MAX_DESCRIPTORS };

enum {
  COMPUTE = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
  TRANSFER = VK_PIPELINE_STAGE_TRANSFER_BIT,
  ALL_STAGES = COMPUTE | TRANSFER | VK_PIPELINE_STAGE_DRAW_INDIRECT_BIT,
  SHADER_ACCESS = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT,
  TRANSFER_ACCESS = VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
  ALL_ACCESS = SHADER_ACCESS | TRANSFER_ACCESS | VK_ACCESS_UNIFORM_READ_BIT |
               VK_ACCESS_INDIRECT_COMMAND_READ_BIT
};

typedef struct Pool {
  VkDescriptorPool handle;
  struct Pool *next;
} Pool;

// Most barriers lie between two compute shaders. A narrow barrier, which names only that stage,
// takes half the time of a wide one, which also names transfers and indirect and uniform reads. A
// wide one is needed before a copy, before a dispatch that reads a uniform block or a grid that was
// just written, and after a copy.
struct Recorder {
  Device *device;
  QueueKind kind;
  VkCommandBuffer commands;
  const Program *bound;
  bool barrier_due;
  bool narrowed;      // whether the latest barrier was a narrow one
  bool has_copy;      // a copy was recorded since the latest barrier
  bool has_plan;      // a grid was written since the latest wide barrier
  bool has_any_copy;  // a copy was recorded since recorder_begin
  Pool *pools, *pool; // the list of descriptor pools, and the one in use
  uint32_t sets_left, descriptors_left;
  VkQueryPool stamps;
  uint32_t stamp_count;
};

Status recorder_new(Device *device, QueueKind kind, Recorder **made) {
  Recorder *recorder = calloc(1, sizeof *recorder);
  if (!recorder) {
    return out_of_host_memory();
  }
  recorder->device = device;
  recorder->kind = kind;
  VkCommandBufferAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                         .commandPool = device->command_pools[kind],
                                         .commandBufferCount = 1};
  VkResult result =
      device->vk.AllocateCommandBuffers(device->handle, &request, &recorder->commands);
  if (result != VK_SUCCESS) {
    free(recorder);
    return device_check(device, result, ACTION);
  }
  *made = recorder;
  return OK;
}

void recorder_free(Recorder *recorder) {
  if (!recorder) {
    return;
  }
  Device *device = recorder->device;
  device->vk.FreeCommandBuffers(device->handle, device->command_pools[recorder->kind], 1,
                                &recorder->commands);
  device->vk.DestroyQueryPool(device->handle, recorder->stamps, NULL);
  while (recorder->pools) {
    Pool *pool = recorder->pools;
    recorder->pools = pool->next;
    device->vk.DestroyDescriptorPool(device->handle, pool->handle, NULL);
    free(pool);
  }
  free(recorder);
}

VkCommandBuffer recorder_commands(const Recorder *recorder) {
  return recorder->commands;
}

// On a queue that a host lent us, the host's own work may be of any kind, and it records no barrier
// for ours. So each of our command buffers begins and ends with a full one.
static void write_barrier_for_host(Recorder *recorder) {
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkMemoryBarrier barrier = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                             .srcAccessMask = VK_ACCESS_MEMORY_WRITE_BIT,
                             .dstAccessMask =
                                 VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT};
  if (recorder->device->borrowed) {
    recorder->device->vk.CmdPipelineBarrier(recorder->commands, stages, stages, 0, 1, &barrier, 0,
                                            NULL, 0, NULL);
  }
}

Status recorder_begin(Recorder *recorder, bool replayed) {
  Device *device = recorder->device;
  *recorder = (Recorder){.device = device,
                         .kind = recorder->kind,
                         .commands = recorder->commands,
                         .pools = recorder->pools,
                         .stamps = recorder->stamps};
  VkCommandBufferBeginInfo request = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                      .flags = replayed
                                                   ? VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT
                                                   : VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  TRY(device_check(device, device->vk.BeginCommandBuffer(recorder->commands, &request), ACTION));
  write_barrier_for_host(recorder);
  return OK;
}

static void write_barrier(Recorder *recorder, VkPipelineStageFlags stages, VkAccessFlags access) {
  VkMemoryBarrier barrier = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
      .srcAccessMask = access & (VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT),
      .dstAccessMask = access};
  recorder->device->vk.CmdPipelineBarrier(recorder->commands, stages & ALL_STAGES, stages, 0, 1,
                                          &barrier, 0, NULL, 0, NULL);
}

Status recorder_end(Recorder *recorder, Audience audience) {
  const VkPipelineStageFlags host = VK_PIPELINE_STAGE_HOST_BIT;
  const VkAccessFlags host_access = VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT;
  write_barrier_for_host(recorder);
  if (recorder->kind == QUEUE_COPY) {
    write_barrier(recorder, TRANSFER | host, TRANSFER_ACCESS | host_access);
  } else if (audience == AUDIENCE_ALL || (audience == AUDIENCE_HOST && recorder->has_any_copy)) {
    write_barrier(recorder, ALL_STAGES | host, ALL_ACCESS | host_access);
  } else if (audience == AUDIENCE_HOST) {
    write_barrier(recorder, COMPUTE | host, SHADER_ACCESS | host_access);
  }
  return device_check(recorder->device, recorder->device->vk.EndCommandBuffer(recorder->commands),
                      ACTION);
}

void recorder_barrier(Recorder *recorder) {
  recorder->barrier_due = true;
}

static void settle_barrier(Recorder *recorder, bool special) {
  if (recorder->barrier_due || (special && recorder->narrowed)) {
    bool wide = special || recorder->has_copy;
    write_barrier(recorder, wide ? ALL_STAGES : COMPUTE, wide ? ALL_ACCESS : SHADER_ACCESS);
    recorder->narrowed = !wide;
    recorder->has_plan &= !wide;
    recorder->barrier_due = recorder->has_copy = false;
  }
}

static Status advance_pool(Recorder *recorder) {
  Device *device = recorder->device;
  Pool **next = recorder->pool ? &recorder->pool->next : &recorder->pools;
  if (*next) {
    TRY(device_check(device, device->vk.ResetDescriptorPool(device->handle, (*next)->handle, 0),
                     ACTION));
  } else {
    VkDescriptorPoolSize sizes[SLOT_KINDS];
    for (SlotKind kind = 0; kind < SLOT_KINDS; kind++) {
      sizes[kind] = (VkDescriptorPoolSize){DESCRIPTOR_TYPES[kind], POOL_DESCRIPTORS};
    }
    VkDescriptorPoolCreateInfo request = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                          .maxSets = POOL_SETS,
                                          .poolSizeCount = SLOT_KINDS,
                                          .pPoolSizes = sizes};
    VkDescriptorPool handle;
    TRY(device_check(
        device, device->vk.CreateDescriptorPool(device->handle, &request, NULL, &handle), ACTION));
    *next = calloc(1, sizeof **next);
    if (!*next) {
      device->vk.DestroyDescriptorPool(device->handle, handle, NULL);
      return out_of_host_memory();
    }
    (*next)->handle = handle;
  }
  recorder->pool = *next;
  recorder->sets_left = POOL_SETS;
  recorder->descriptors_left = POOL_DESCRIPTORS;
  return OK;
}

typedef union Target {
  VkDescriptorBufferInfo range;
  VkDescriptorImageInfo image;
} Target;

// Points a write at what the descriptor names, for which `target` is the room.
static Status aim(Device *device, const Descriptor *descriptor, Target *target,
                  VkWriteDescriptorSet *write) {
  const Slot *slot = &descriptor->slot;
  const Image *image = descriptor->image;
  if (slot->kind == SLOT_STORAGE || slot->kind == SLOT_UNIFORM) {
    target->range =
        (VkDescriptorBufferInfo){descriptor->memory->buffer, descriptor->offset, descriptor->bytes};
    write->pBufferInfo = &target->range;
    return OK;
  }
  if (image && image->buffer) {
    write->pTexelBufferView = &image->buffer_view;
    return OK;
  }
  target->image = (VkDescriptorImageInfo){.imageView = image ? image->view : VK_NULL_HANDLE,
                                          .imageLayout = VK_IMAGE_LAYOUT_GENERAL};
  write->pImageInfo = &target->image;
  return slot_has_sampler(slot) ? sampler_find(device, descriptor->sampling, &target->image.sampler)
                                : OK;
}

static Status bind_descriptors(Recorder *recorder, const Dispatch *dispatch, bool *has_uniform) {
  Device *device = recorder->device;
  const Program *program = dispatch->program;
  if (recorder->sets_left < program->set_count ||
      recorder->descriptors_left < dispatch->descriptor_count) {
    TRY(advance_pool(recorder));
  }
  recorder->sets_left -= program->set_count;
  recorder->descriptors_left -= dispatch->descriptor_count;
  VkDescriptorSet sets[MAX_SETS];
  VkDescriptorSetAllocateInfo request = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = recorder->pool->handle,
                                         .descriptorSetCount = program->set_count,
                                         .pSetLayouts = program->sets};
  TRY(device_check(device, device->vk.AllocateDescriptorSets(device->handle, &request, sets),
                   ACTION));
  Target targets[MAX_DESCRIPTORS];
  VkWriteDescriptorSet writes[MAX_DESCRIPTORS];
  for (uint32_t place = 0; place < dispatch->descriptor_count; place++) {
    const Descriptor *descriptor = &dispatch->descriptors[place];
    const Slot *slot = &descriptor->slot;
    *has_uniform |= slot->kind == SLOT_UNIFORM;
    writes[place] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                           .dstSet = sets[slot->set],
                                           .dstBinding = slot->binding,
                                           .dstArrayElement = slot->index,
                                           .descriptorCount = 1,
                                           .descriptorType = DESCRIPTOR_TYPES[slot->kind]};
    TRY(aim(device, descriptor, &targets[place], &writes[place]));
  }
  device->vk.UpdateDescriptorSets(device->handle, dispatch->descriptor_count, writes, 0, NULL);
  device->vk.CmdBindDescriptorSets(recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                                   program->layout, 0, program->set_count, sets, 0, NULL);
  return OK;
}

static void begin_copies(Recorder *recorder) {
  settle_barrier(recorder, true);
  recorder->has_copy = recorder->has_any_copy = true;
}

Status recorder_dispatch(Recorder *recorder, const Dispatch *dispatch) {
  const Functions *vk = &recorder->device->vk;
  const Program *program = dispatch->program;
  bool special = dispatch->indirect && recorder->has_plan;
  if (dispatch->descriptor_count > 0) {
    TRY(bind_descriptors(recorder, dispatch, &special));
  }
  if (dispatch->has_images) {
    begin_copies(recorder);
    images_fill(vk, recorder->commands, dispatch);
  }
  settle_barrier(recorder, special);
  recorder->has_plan |= dispatch->plans;
  if (recorder->bound != program) {
    vk->CmdBindPipeline(recorder->commands, VK_PIPELINE_BIND_POINT_COMPUTE, program->pipeline);
    recorder->bound = program;
  }
  if (dispatch->push_bytes > 0) {
    vk->CmdPushConstants(recorder->commands, program->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                         dispatch->push_bytes, dispatch->push);
  }
  if (dispatch->indirect) {
    vk->CmdDispatchIndirect(recorder->commands, dispatch->indirect->buffer,
                            dispatch->indirect_offset);
  } else {
    vk->CmdDispatch(recorder->commands, dispatch->groups[0], dispatch->groups[1],
                    dispatch->groups[2]);
  }
  if (dispatch->has_images) {
    images_copy_back(vk, recorder->commands, dispatch);
  }
  return OK;
}

void recorder_copy(Recorder *recorder, const Copy *copy) {
  begin_copies(recorder);
  VkBufferCopy range = {copy->from_offset, copy->to_offset, copy->bytes};
  recorder->device->vk.CmdCopyBuffer(recorder->commands, copy->from->buffer, copy->to->buffer, 1,
                                     &range);
}

Status recorder_prepare_stamps(Recorder *recorder) {
  if (recorder->stamps) {
    return OK;
  }
  Device *device = recorder->device;
  VkQueryPoolCreateInfo request = {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = MAX_STAMPS};
  VkQueryPool stamps;
  TRY(device_check(device, device->vk.CreateQueryPool(device->handle, &request, NULL, &stamps),
                   ACTION));
  recorder->stamps = stamps;
  return OK;
}

uint32_t recorder_stamp(Recorder *recorder) {
  const Functions *vk = &recorder->device->vk;
  if (recorder->stamp_count == 0) {
    vk->CmdResetQueryPool(recorder->commands, recorder->stamps, 0, MAX_STAMPS);
  }
  settle_barrier(recorder, false);
  vk->CmdWriteTimestamp(recorder->commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, recorder->stamps,
                        recorder->stamp_count);
  return recorder->stamp_count++;
}

Status recorder_read_stamp(Recorder *recorder, uint32_t stamp, uint64_t *time) {
  Device *device = recorder->device;
  uint64_t ticks = 0;
  VkResult result = device->vk.GetQueryPoolResults(
      device->handle, recorder->stamps, stamp, 1, sizeof ticks, &ticks, sizeof ticks,
      VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT);
  // Some drivers count nanoseconds from 1970, which a double cannot hold exactly. Only differences
  // matter, so the high bits are dropped.
  uint32_t bits = device->adapter.timestamp_bits < 52 ? device->adapter.timestamp_bits : 52;
  *time =
      (uint64_t)((double)(ticks & (((uint64_t)1 << bits) - 1)) * device->adapter.timestamp_period);
  return device_check(device, result, "read a timestamp");
}
