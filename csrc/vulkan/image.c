#include "vulkan/internal.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"

#define ACTION "make an image"

static bool is_texel_buffer(const ImageForm *form) {
  return form->kind == SLOT_STORAGE_TEXELS || form->kind == SLOT_UNIFORM_TEXELS;
}

static VkFormat format_of(const ImageForm *form) {
  return (VkFormat)TEXEL_FORMATS[form->format].native;
}

static VkFormatFeatureFlags features_of(const Device *device, const ImageForm *form) {
  VkFormatProperties offered;
  drivers_meet_thread();
  device->vk.GetPhysicalDeviceFormatProperties(device->adapter.physical, format_of(form), &offered);
  return is_texel_buffer(form) ? offered.bufferFeatures : offered.optimalTilingFeatures;
}

bool image_can_filter(const Device *device, const ImageForm *form) {
  return features_of(device, form) & VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT;
}

static VkImageCreateInfo image_request(const ImageForm *form) {
  VkImageUsageFlags use = form->kind == SLOT_IMAGE
                              ? VK_IMAGE_USAGE_STORAGE_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT
                              : VK_IMAGE_USAGE_SAMPLED_BIT;
  return (VkImageCreateInfo){.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                             .imageType = (VkImageType)(VK_IMAGE_TYPE_1D + form->rank - 1),
                             .format = format_of(form),
                             .extent = {form->size[0], form->size[1], form->size[2]},
                             .mipLevels = 1,
                             .arrayLayers = 1,
                             .samples = VK_SAMPLE_COUNT_1_BIT,
                             .tiling = VK_IMAGE_TILING_OPTIMAL,
                             .usage = use | VK_IMAGE_USAGE_TRANSFER_DST_BIT};
}

static Status find_limits(Device *device, const ImageForm *form, VkImageFormatProperties *limits) {
  static const struct {
    VkFormatFeatureFlags feature;
    const char *noun;
  } USES[SLOT_KINDS] = {
      [SLOT_IMAGE] = {VK_FORMAT_FEATURE_STORAGE_IMAGE_BIT, "storage image"},
      [SLOT_TEXTURE] = {VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, "texture"},
      [SLOT_COMBINED] = {VK_FORMAT_FEATURE_SAMPLED_IMAGE_BIT, "texture"},
      [SLOT_STORAGE_TEXELS] = {VK_FORMAT_FEATURE_STORAGE_TEXEL_BUFFER_BIT, "storage texel buffer"},
      [SLOT_UNIFORM_TEXELS] = {VK_FORMAT_FEATURE_UNIFORM_TEXEL_BUFFER_BIT, "uniform texel buffer"},
  };
  *limits = (VkImageFormatProperties){.maxExtent = {device->adapter.most_texels, 1, 1},
                                      .maxResourceSize = UINT64_MAX};
  VkResult result = features_of(device, form) & USES[form->kind].feature
                        ? VK_SUCCESS
                        : VK_ERROR_FORMAT_NOT_SUPPORTED;
  if (result == VK_SUCCESS && !is_texel_buffer(form)) {
    VkImageCreateInfo request = image_request(form);
    result = device->vk.GetPhysicalDeviceImageFormatProperties(
        device->adapter.physical, request.format, request.imageType, request.tiling, request.usage,
        0, limits);
  }
  if (result == VK_ERROR_FORMAT_NOT_SUPPORTED) {
    return fail(ERROR_UNSUPPORTED, "this device has no %" PRIu32 "D %s of the format %s",
                form->rank, USES[form->kind].noun, TEXEL_FORMATS[form->format].name);
  }
  return device_check(device, result, ACTION);
}

static uint64_t bytes_of(const ImageForm *form) {
  return (uint64_t)form->texel_bytes * form->size[0] * form->size[1] * form->size[2];
}

static Status check_size(Device *device, const ImageForm *form) {
  static const char *const SIDES[] = {"width", "height", "depth"};
  VkImageFormatProperties limits;
  TRY(find_limits(device, form, &limits));
  uint32_t most[] = {limits.maxExtent.width, limits.maxExtent.height, limits.maxExtent.depth};
  for (size_t side = 0; side < LENGTH(most); side++) {
    if (form->size[side] > most[side]) {
      return fail(ERROR_UNSUPPORTED,
                  "a %s of %" PRIu32 " texels passes this device's limit of %" PRIu32, SIDES[side],
                  form->size[side], most[side]);
    }
  }
  if (bytes_of(form) > limits.maxResourceSize) {
    return fail(ERROR_UNSUPPORTED,
                "an image of %" PRIu64 " bytes passes this device's limit of %" PRIu64,
                bytes_of(form), (uint64_t)limits.maxResourceSize);
  }
  return OK;
}

// Makes the image or the buffer, with no memory yet.
static Status create(Device *device, Image *image, VkMemoryRequirements *needs) {
  const Functions *vk = &device->vk;
  if (is_texel_buffer(&image->form)) {
    VkBufferUsageFlags use = image->form.kind == SLOT_STORAGE_TEXELS
                                 ? VK_BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT
                                 : VK_BUFFER_USAGE_UNIFORM_TEXEL_BUFFER_BIT;
    VkBufferCreateInfo request = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = bytes_of(&image->form),
                                  .usage = use | VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                           VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    TRY(device_check(device, vk->CreateBuffer(device->handle, &request, NULL, &buffer), ACTION));
    image->buffer = buffer;
    vk->GetBufferMemoryRequirements(device->handle, buffer, needs);
    return OK;
  }
  VkImageCreateInfo request = image_request(&image->form);
  VkImage handle;
  TRY(device_check(device, vk->CreateImage(device->handle, &request, NULL, &handle), ACTION));
  image->handle = handle;
  vk->GetImageMemoryRequirements(device->handle, handle, needs);
  // Vulkan lets no page of this size hold both an image and a buffer that is in use.
  needs->alignment = greatest(needs->alignment, device->adapter.image_page_bytes);
  needs->size = align_up(needs->size, needs->alignment);
  return OK;
}

static void destroy(Device *device, const Image *image) {
  device->vk.DestroyImageView(device->handle, image->view, NULL);
  device->vk.DestroyImage(device->handle, image->handle, NULL);
  device->vk.DestroyBufferView(device->handle, image->buffer_view, NULL);
  device->vk.DestroyBuffer(device->handle, image->buffer, NULL);
}

// Vulkan 1.2 tells an image's size only once it is made, so the latest answers are kept.
Status image_measure(Device *device, const ImageForm *form, uint64_t *bytes) {
  for (size_t place = 0; place < MEASURED_IMAGES; place++) {
    if (memcmp(&device->measured[place].form, form, sizeof *form) == 0) {
      *bytes = device->measured[place].bytes;
      return OK;
    }
  }
  TRY(check_size(device, form));
  Image trial = {.form = *form};
  VkMemoryRequirements needs;
  TRY(create(device, &trial, &needs));
  destroy(device, &trial);
  *bytes = needs.size + needs.alignment;
  device->measured[device->measurements++ % MEASURED_IMAGES] = (MeasuredImage){*form, *bytes};
  return OK;
}

static Status bind_buffer(Device *device, Image *image, VkDeviceMemory memory, uint64_t offset) {
  const Functions *vk = &device->vk;
  TRY(device_check(device, vk->BindBufferMemory(device->handle, image->buffer, memory, offset),
                   ACTION));
  VkBufferViewCreateInfo request = {.sType = VK_STRUCTURE_TYPE_BUFFER_VIEW_CREATE_INFO,
                                    .buffer = image->buffer,
                                    .format = format_of(&image->form),
                                    .range = VK_WHOLE_SIZE};
  VkBufferView view;
  TRY(device_check(device, vk->CreateBufferView(device->handle, &request, NULL, &view), ACTION));
  image->buffer_view = view;
  return OK;
}

static Status bind_image(Device *device, Image *image, VkDeviceMemory memory, uint64_t offset) {
  const Functions *vk = &device->vk;
  TRY(device_check(device, vk->BindImageMemory(device->handle, image->handle, memory, offset),
                   ACTION));
  VkImageViewCreateInfo request = {
      .sType = VK_STRUCTURE_TYPE_IMAGE_VIEW_CREATE_INFO,
      .image = image->handle,
      .viewType = (VkImageViewType)(VK_IMAGE_VIEW_TYPE_1D + image->form.rank - 1),
      .format = format_of(&image->form),
      .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, 1}};
  VkImageView view;
  TRY(device_check(device, vk->CreateImageView(device->handle, &request, NULL, &view), ACTION));
  image->view = view;
  return OK;
}

static Status build(Device *device, Image *image, const Region *region) {
  VkMemoryRequirements needs;
  TRY(create(device, image, &needs));
  if (!(needs.memoryTypeBits >> region->memory->type & 1)) {
    return fail(ERROR_UNSUPPORTED, "this device cannot keep an image in the memory of buffers");
  }
  uint64_t offset = align_up(region->offset, needs.alignment);
  return (image->buffer ? bind_buffer : bind_image)(device, image, region->memory->allocation,
                                                    offset);
}

Status image_new(Device *device, const ImageForm *form, const Region *region, Image **made) {
  Image *image = malloc(sizeof *image);
  if (!image) {
    return out_of_host_memory();
  }
  *image = (Image){.form = *form};
  Status status = build(device, image, region);
  if (status != OK) {
    image_free(device, image);
    return status;
  }
  *made = image;
  return OK;
}

const ImageForm *image_form(const Image *image) {
  return &image->form;
}

void image_free(Device *device, Image *image) {
  destroy(device, image);
  free(image);
}

Status sampler_find(Device *device, Sampling sampling, VkSampler *found) {
  static const VkSamplerAddressMode MODES[EDGE_COUNT] = {
      [EDGE_CLAMP] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_EDGE,
      [EDGE_WRAP] = VK_SAMPLER_ADDRESS_MODE_REPEAT,
      [EDGE_MIRROR] = VK_SAMPLER_ADDRESS_MODE_MIRRORED_REPEAT,
      [EDGE_ZERO] = VK_SAMPLER_ADDRESS_MODE_CLAMP_TO_BORDER};
  VkSampler *kept = &device->samplers[4 * sampling.edge + 2 * sampling.linear + sampling.integer];
  if (!*kept) {
    VkFilter filter = sampling.linear ? VK_FILTER_LINEAR : VK_FILTER_NEAREST;
    VkSamplerCreateInfo request = {.sType = VK_STRUCTURE_TYPE_SAMPLER_CREATE_INFO,
                                   .magFilter = filter,
                                   .minFilter = filter,
                                   .addressModeU = MODES[sampling.edge],
                                   .addressModeV = MODES[sampling.edge],
                                   .addressModeW = MODES[sampling.edge],
                                   .borderColor = sampling.integer
                                                      ? VK_BORDER_COLOR_INT_TRANSPARENT_BLACK
                                                      : VK_BORDER_COLOR_FLOAT_TRANSPARENT_BLACK};
    VkSampler sampler;
    TRY(device_check(device, device->vk.CreateSampler(device->handle, &request, NULL, &sampler),
                     "make a sampler"));
    *kept = sampler;
  }
  *found = *kept;
  return OK;
}
