// The commands around a dispatch that fill its images, and copy back those that it writes.
#include "vulkan/internal.h"

#define FILLING VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
#define RETURNING VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL

enum {
  STAGES = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT,
  WRITES = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT,
  ACCESSES = WRITES | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT
};

// Texel buffers have no layout, and are ordered by the barrier on all memory.
static void change_layouts(const Functions *vk, VkCommandBuffer commands, const Dispatch *dispatch,
                           VkImageLayout from, VkImageLayout to) {
  VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, WRITES, ACCESSES};
  VkImageMemoryBarrier barriers[MAX_DESCRIPTORS];
  uint32_t count = 0;
  for (uint32_t place = 0; place < dispatch->descriptor_count; place++) {
    const Descriptor *descriptor = &dispatch->descriptors[place];
    const Image *image = descriptor->image;
    if (image && image->handle && (descriptor->written || to != RETURNING)) {
      barriers[count++] =
          (VkImageMemoryBarrier){.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                                 .srcAccessMask = WRITES,
                                 .dstAccessMask = ACCESSES,
                                 .oldLayout = from,
                                 .newLayout = to,
                                 .srcQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                 .dstQueueFamilyIndex = VK_QUEUE_FAMILY_IGNORED,
                                 .image = image->handle,
                                 .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
    }
  }
  vk->CmdPipelineBarrier(commands, STAGES, STAGES, 0, 1, &memory, 0, NULL, count, barriers);
}

static void copy(const Functions *vk, VkCommandBuffer commands, const Descriptor *descriptor,
                 bool fills) {
  const Image *image = descriptor->image;
  const uint32_t *size = image->form.size;
  VkBuffer buffer = descriptor->memory->buffer;
  VkBufferImageCopy texels = {.bufferOffset = descriptor->offset,
                              .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1},
                              .imageExtent = {size[0], size[1], size[2]}};
  if (image->handle && fills) {
    vk->CmdCopyBufferToImage(commands, buffer, image->handle, FILLING, 1, &texels);
  } else if (image->handle) {
    vk->CmdCopyImageToBuffer(commands, image->handle, RETURNING, buffer, 1, &texels);
  } else if (fills) {
    VkBufferCopy range = {descriptor->offset, 0, descriptor->bytes};
    vk->CmdCopyBuffer(commands, buffer, image->buffer, 1, &range);
  } else {
    VkBufferCopy range = {0, descriptor->offset, descriptor->bytes};
    vk->CmdCopyBuffer(commands, image->buffer, buffer, 1, &range);
  }
}

// Even a `writeonly` image is filled, since the shader may store to only some of its texels.
void images_fill(const Functions *vk, VkCommandBuffer commands, const Dispatch *dispatch) {
  change_layouts(vk, commands, dispatch, VK_IMAGE_LAYOUT_UNDEFINED, FILLING);
  for (uint32_t place = 0; place < dispatch->descriptor_count; place++) {
    if (dispatch->descriptors[place].image) {
      copy(vk, commands, &dispatch->descriptors[place], true);
    }
  }
  change_layouts(vk, commands, dispatch, FILLING, VK_IMAGE_LAYOUT_GENERAL);
}

void images_copy_back(const Functions *vk, VkCommandBuffer commands, const Dispatch *dispatch) {
  uint32_t copied = 0;
  for (uint32_t place = 0; place < dispatch->descriptor_count; place++) {
    const Descriptor *descriptor = &dispatch->descriptors[place];
    if (descriptor->image && descriptor->written) {
      if (copied++ == 0) {
        change_layouts(vk, commands, dispatch, VK_IMAGE_LAYOUT_GENERAL, RETURNING);
      }
      copy(vk, commands, descriptor, false);
    }
  }
}
