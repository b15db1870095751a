#include "vulkan/internal.h"

#include <stdlib.h>

#include "base/arithmetic.h"

#define ACTION "build a kernel"

const VkDescriptorType DESCRIPTOR_TYPES[SLOT_KINDS] = {
    [SLOT_STORAGE] = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
    [SLOT_UNIFORM] = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER,
    [SLOT_IMAGE] = VK_DESCRIPTOR_TYPE_STORAGE_IMAGE,
    [SLOT_TEXTURE] = VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE,
    [SLOT_COMBINED] = VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER,
    [SLOT_SAMPLER] = VK_DESCRIPTOR_TYPE_SAMPLER,
    [SLOT_STORAGE_TEXELS] = VK_DESCRIPTOR_TYPE_STORAGE_TEXEL_BUFFER,
    [SLOT_UNIFORM_TEXELS] = VK_DESCRIPTOR_TYPE_UNIFORM_TEXEL_BUFFER,
};

static Status check_count(uint32_t count, uint32_t most, const char *plural) {
  if (count > most) {
    return fail(ERROR_UNSUPPORTED,
                "the shader needs %" PRIu32 " %s, but this device allows %" PRIu32, count, plural,
                most);
  }
  return OK;
}

static Status check_images(const Adapter *adapter, const ProgramSource *source) {
  uint32_t counts[SLOT_KINDS] = {0};
  for (uint32_t place = 0; place < source->slot_count; place++) {
    counts[source->slots[place].kind]++;
  }
  TRY(check_count(counts[SLOT_IMAGE] + counts[SLOT_STORAGE_TEXELS], adapter->most_images,
                  "storage images"));
  TRY(check_count(counts[SLOT_TEXTURE] + counts[SLOT_COMBINED] + counts[SLOT_UNIFORM_TEXELS],
                  adapter->most_textures, "textures"));
  return check_count(counts[SLOT_SAMPLER] + counts[SLOT_COMBINED], adapter->most_samplers,
                     "samplers");
}

static Status create_set(Device *device, const ProgramSource *source, Program *program) {
  VkDescriptorSetLayoutBinding bindings[MAX_DESCRIPTORS];
  uint32_t count = 0;
  for (const Slot *slot = source->slots; slot < source->slots + source->slot_count; slot++) {
    if (slot->set != program->set_count) {
      continue;
    }
    uint32_t place = 0;
    while (place < count && bindings[place].binding != slot->binding) {
      place++;
    }
    if (place == count) {
      bindings[count++] =
          (VkDescriptorSetLayoutBinding){.binding = slot->binding,
                                         .descriptorType = DESCRIPTOR_TYPES[slot->kind],
                                         .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    }
    bindings[place].descriptorCount =
        (uint32_t)greatest(bindings[place].descriptorCount, slot->index + 1);
  }
  VkDescriptorSetLayoutCreateInfo request = {
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
      .bindingCount = count,
      .pBindings = bindings};
  VkDescriptorSetLayout set;
  TRY(device_check(
      device, device->vk.CreateDescriptorSetLayout(device->handle, &request, NULL, &set), ACTION));
  program->sets[program->set_count++] = set;
  return OK;
}

static Status create_layout(Device *device, const ProgramSource *source, Program *program) {
  for (const Slot *slot = source->slots; slot < source->slots + source->slot_count; slot++) {
    uint64_t most = least(device->info.limits.sets, MAX_SETS);
    if (slot->set >= most) {
      return fail(ERROR_UNSUPPORTED,
                  "the shader uses set %" PRIu32 ", but the limit is %" PRIu64 " sets", slot->set,
                  most);
    }
    while (program->set_count <= slot->set) {
      TRY(create_set(device, source, program));
    }
  }
  VkPushConstantRange push = {VK_SHADER_STAGE_COMPUTE_BIT, 0, source->push_bytes};
  VkPipelineLayoutCreateInfo request = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = program->set_count,
                                        .pSetLayouts = program->sets,
                                        .pushConstantRangeCount = source->push_bytes > 0,
                                        .pPushConstantRanges = &push};
  VkPipelineLayout layout;
  TRY(device_check(device, device->vk.CreatePipelineLayout(device->handle, &request, NULL, &layout),
                   ACTION));
  program->layout = layout;
  return OK;
}

static Status create_pipeline(Device *device, const ProgramSource *source, VkPipelineCache cache,
                              Program *program) {
  const Functions *vk = &device->vk;
  VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                   .codeSize = source->spirv_bytes,
                                   .pCode = source->spirv};
  VkShaderModule module;
  TRY(device_check(device, vk->CreateShaderModule(device->handle, &code, NULL, &module), ACTION));
  VkSpecializationMapEntry entries[MAX_CONSTANTS];
  for (uint32_t place = 0; place < source->constant_count; place++) {
    const Constant *constant = &source->constants[place];
    entries[place] = (VkSpecializationMapEntry){
        constant->id, (uint32_t)(place * sizeof *constant + offsetof(Constant, bits)),
        constant->size};
  }
  VkSpecializationInfo constants = {source->constant_count, entries,
                                    source->constant_count * sizeof(Constant), source->constants};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfo subgroups = {
      .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO,
      .requiredSubgroupSize = source->subgroup_size};
  bool fixed = source->subgroup_size && device->info.fixes_subgroup_size;
  VkComputePipelineCreateInfo request = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .pNext = fixed ? &subgroups : NULL,
                .flags = fixed ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module,
                .pName = source->entrypoint,
                .pSpecializationInfo = source->constant_count ? &constants : NULL},
      .layout = program->layout};
  VkPipeline pipeline;
  VkResult result = vk->CreateComputePipelines(device->handle, cache, 1, &request, NULL, &pipeline);
  vk->DestroyShaderModule(device->handle, module, NULL);
  TRY(device_check(device, result, ACTION));
  program->pipeline = pipeline;
  return OK;
}

static void read_cache(Device *device, VkPipelineCache cache, DriverCache *produced) {
  size_t bytes = 0;
  if (device->vk.GetPipelineCacheData(device->handle, cache, &bytes, NULL) != VK_SUCCESS ||
      !bytes) {
    return;
  }
  void *data = malloc(bytes);
  if (data && device->vk.GetPipelineCacheData(device->handle, cache, &bytes, data) == VK_SUCCESS) {
    *produced = (DriverCache){data, bytes};
  } else {
    free(data);
  }
}

static Status build(Device *device, const ProgramSource *source, Program *program,
                    DriverCache *produced) {
  TRY(check_images(&device->adapter, source));
  TRY(create_layout(device, source, program));
  VkPipelineCache cache = VK_NULL_HANDLE;
  if (produced || source->driver_cache_bytes) {
    VkPipelineCacheCreateInfo request = {.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                         .initialDataSize = source->driver_cache_bytes,
                                         .pInitialData = source->driver_cache};
    TRY(device_check(device, device->vk.CreatePipelineCache(device->handle, &request, NULL, &cache),
                     ACTION));
  }
  Status status = create_pipeline(device, source, cache, program);
  if (status == OK && produced) {
    read_cache(device, cache, produced);
  }
  device->vk.DestroyPipelineCache(device->handle, cache, NULL);
  return status;
}

Status program_new(Device *device, const ProgramSource *source, Program **made,
                   DriverCache *produced) {
  Program *program = calloc(1, sizeof *program);
  if (!program) {
    return out_of_host_memory();
  }
  Status status = build(device, source, program, produced);
  if (status != OK) {
    program_free(device, program);
    return status;
  }
  *made = program;
  return OK;
}

void program_free(Device *device, Program *program) {
  device->vk.DestroyPipeline(device->handle, program->pipeline, NULL);
  device->vk.DestroyPipelineLayout(device->handle, program->layout, NULL);
  for (uint32_t set = 0; set < program->set_count; set++) {
    device->vk.DestroyDescriptorSetLayout(device->handle, program->sets[set], NULL);
  }
  free(program);
}
