#include "vulkan/matrices.h"

#include <string.h>

#include "base/arithmetic.h"

enum { PROPERTIES_TYPE = 1000506001, COMPONENT_BFLOAT = 1000141000, SCOPE_SUBGROUP = 3 };

// VkCooperativeMatrixPropertiesKHR
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): Vulkan fixes the order
struct MatrixProperties {
  uint32_t structure;
  void *next;
  uint32_t rows, columns, depth;
  uint32_t left, right, addend, result;
  VkBool32 saturates;
  uint32_t scope;
};

// Of a VkComponentTypeKHR. It is null for one that is no scalar of ours.
static const char *name_of(uint32_t component) {
  static const char *const names[] = {"f16", "f32", "f64", "i8",  "i16", "i32",
                                      "i64", "u8",  "u16", "u32", "u64"};
  if (component == COMPONENT_BFLOAT) {
    return "bf16";
  }
  return component < LENGTH(names) ? names[component] : NULL;
}

void matrices_list(const Functions *vk, VkPhysicalDevice physical, DeviceInfo *info) {
  struct MatrixProperties listed[MAX_MATRIX_PRODUCTS - 1];
  uint32_t count = LENGTH(listed);
  for (uint32_t place = 0; place < count; place++) {
    listed[place] = (struct MatrixProperties){.structure = PROPERTIES_TYPE};
  }
  if (!vk->ListMatrices || vk->ListMatrices(physical, &count, listed) < 0) {
    return;
  }
  MatrixProduct *next = info->matrix_products;
  for (const struct MatrixProperties *at = listed; at < listed + count; at++) {
    MatrixProduct product = {.rows = at->rows,
                             .columns = at->columns,
                             .depth = at->depth,
                             .left = name_of(at->left),
                             .right = name_of(at->right),
                             .addend = name_of(at->addend),
                             .result = name_of(at->result),
                             .saturates = at->saturates};
    if (at->scope == SCOPE_SUBGROUP && product.left && product.right && product.addend &&
        product.result) {
      *next++ = product;
    }
  }
}

static bool is_usable_size(uint32_t size) {
  return size == 8 || size == 16 || size == 32;
}

static bool is_usable(const MatrixProduct *product, const char *operand, const char *sum) {
  return strcmp(product->left, operand) == 0 && strcmp(product->right, operand) == 0 &&
         strcmp(product->addend, sum) == 0 && strcmp(product->result, sum) == 0 &&
         !product->saturates && is_usable_size(product->rows) && is_usable_size(product->columns) &&
         is_usable_size(product->depth);
}

static uint32_t terms_of(const MatrixProduct *product) {
  return product->rows * product->columns * product->depth;
}

void matrices_choose(DeviceInfo *info, const char *operand, const char *sum) {
  MatrixProduct *best = NULL;
  for (MatrixProduct *product = info->matrix_products; product->rows; product++) {
    if (is_usable(product, operand, sum) && (!best || terms_of(product) > terms_of(best))) {
      best = product;
    }
  }
  if (best) {
    best->serves_matmul = true;
    info->tensor_cores = true;
  }
}
