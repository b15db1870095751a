// What VK_KHR_cooperative_matrix and VK_KHR_shader_bfloat16 offer. Vulkan's headers are older than
// those extensions on many systems, so their structs are declared here, under names of our own.
#ifndef GPU_VULKAN_MATRICES_H
#define GPU_VULKAN_MATRICES_H

#include "vulkan/device.h"
#include "vulkan/functions.h"

#define MATRIX_FEATURES_TYPE ((VkStructureType)1000506000)
#define BFLOAT_FEATURES_TYPE ((VkStructureType)1000141000)

typedef struct MatrixFeatures {
  VkStructureType sType;
  void *pNext;
  VkBool32 cooperativeMatrix, cooperativeMatrixRobustBufferAccess;
} MatrixFeatures;

typedef struct BfloatFeatures {
  VkStructureType sType;
  void *pNext;
  VkBool32 shaderBFloat16Type, shaderBFloat16DotProduct, shaderBFloat16CooperativeMatrix;
} BfloatFeatures;

// Fills in `matrix_products`, for a device that has the first extension.
void matrices_list(const Functions *vk, VkPhysicalDevice physical, DeviceInfo *info);
// Picks the largest product that shaders/primitives/matmul/tensor can use for one type, if any.
void matrices_choose(DeviceInfo *info, const char *operand, const char *sum);

#endif
