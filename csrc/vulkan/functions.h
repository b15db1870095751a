// Every Vulkan function that is called. These lists drive both the table and its loading.
#ifndef GPU_VULKAN_FUNCTIONS_H
#define GPU_VULKAN_FUNCTIONS_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan.h>

#define INSTANCE_FUNCTIONS(X) \
  X(DestroyInstance) \
  X(EnumeratePhysicalDevices) \
  X(EnumerateDeviceExtensionProperties) \
  X(GetPhysicalDeviceProperties2) \
  X(GetPhysicalDeviceFeatures2) \
  X(GetPhysicalDeviceMemoryProperties) \
  X(GetPhysicalDeviceMemoryProperties2) \
  X(GetPhysicalDeviceQueueFamilyProperties) \
  X(GetPhysicalDeviceFormatProperties) \
  X(GetPhysicalDeviceImageFormatProperties) \
  X(CreateDevice) \
  X(GetDeviceProcAddr)

#define DEVICE_FUNCTIONS(X) \
  X(DestroyDevice) \
  X(DeviceWaitIdle) \
  X(GetDeviceQueue) \
  X(QueueSubmit) \
  X(CreateSemaphore) \
  X(DestroySemaphore) \
  X(GetSemaphoreCounterValue) \
  X(WaitSemaphores) \
  X(CreateBuffer) \
  X(DestroyBuffer) \
  X(GetBufferMemoryRequirements) \
  X(GetBufferDeviceAddress) \
  X(GetMemoryHostPointerPropertiesEXT) \
  X(AllocateMemory) \
  X(FreeMemory) \
  X(BindBufferMemory) \
  X(MapMemory) \
  X(CreateBufferView) \
  X(DestroyBufferView) \
  X(CreateImage) \
  X(DestroyImage) \
  X(GetImageMemoryRequirements) \
  X(BindImageMemory) \
  X(CreateImageView) \
  X(DestroyImageView) \
  X(CreateSampler) \
  X(DestroySampler) \
  X(CreateShaderModule) \
  X(DestroyShaderModule) \
  X(CreateDescriptorSetLayout) \
  X(DestroyDescriptorSetLayout) \
  X(CreatePipelineLayout) \
  X(DestroyPipelineLayout) \
  X(CreatePipelineCache) \
  X(DestroyPipelineCache) \
  X(GetPipelineCacheData) \
  X(CreateComputePipelines) \
  X(DestroyPipeline) \
  X(CreateDescriptorPool) \
  X(DestroyDescriptorPool) \
  X(ResetDescriptorPool) \
  X(AllocateDescriptorSets) \
  X(UpdateDescriptorSets) \
  X(CreateQueryPool) \
  X(DestroyQueryPool) \
  X(GetQueryPoolResults) \
  X(CreateCommandPool) \
  X(DestroyCommandPool) \
  X(AllocateCommandBuffers) \
  X(FreeCommandBuffers) \
  X(BeginCommandBuffer) \
  X(EndCommandBuffer) \
  X(CmdPipelineBarrier) \
  X(CmdBindPipeline) \
  X(CmdBindDescriptorSets) \
  X(CmdPushConstants) \
  X(CmdDispatch) \
  X(CmdDispatchIndirect) \
  X(CmdCopyBuffer) \
  X(CmdCopyBufferToImage) \
  X(CmdCopyImageToBuffer) \
  X(CmdResetQueryPool) \
  X(CmdWriteTimestamp)

// vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR; see matrices.h.
struct MatrixProperties;
typedef VkResult(VKAPI_PTR *MatrixLister)(VkPhysicalDevice, uint32_t *, struct MatrixProperties *);

typedef struct Functions {
#define DECLARE(name) PFN_vk##name name;
  DECLARE(GetInstanceProcAddr)
  INSTANCE_FUNCTIONS(DECLARE)
  DEVICE_FUNCTIONS(DECLARE)
#undef DECLARE
  MatrixLister ListMatrices; // null if no driver has it
} Functions;

#endif
