// Images and samplers. A texel buffer counts as an image too, and is used in the same way.
//
// An image keeps nothing between dispatches: the recorder fills it from a buffer before each, and
// copies it back afterwards if it was written. Its memory may serve other uses in between.
#ifndef GPU_VULKAN_IMAGE_H
#define GPU_VULKAN_IMAGE_H

#include "vulkan/memory.h"
#include "vulkan/program.h"
#include "vulkan/texels.h"

// It has no padding, so that two can be compared as bytes.
typedef struct ImageForm {
  SlotKind kind;
  uint32_t format; // its place in TEXEL_FORMATS
  uint32_t texel_bytes, rank;
  uint32_t size[3]; // the width, the height and the depth
} ImageForm;

typedef enum Edge { EDGE_CLAMP, EDGE_WRAP, EDGE_MIRROR, EDGE_ZERO, EDGE_COUNT } Edge;

typedef struct Sampling {
  Edge edge;
  bool linear;
  bool integer; // whether the texels are, since Vulkan has a border of each kind
} Sampling;

typedef struct Image Image;

// Gives how many bytes hold such an image wherever they start. Fails if the device cannot have one.
Status image_measure(Device *device, const ImageForm *form, uint64_t *bytes);
bool image_can_filter(const Device *device, const ImageForm *form);

// The region must have the bytes that image_measure gave.
Status image_new(Device *device, const ImageForm *form, const Region *region, Image **made);
const ImageForm *image_form(const Image *image);
void image_free(Device *device, Image *image);

#endif
