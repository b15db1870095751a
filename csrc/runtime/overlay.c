#include "runtime/overlay.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/slab.h"

enum { MOST_OVERLAYS = 8 };

struct Overlay {
  Retired retired;
  Image *image;
  Overlay *older;
};

static void destroy_overlay(Context *context, Retired *retired) {
  Overlay *overlay = CONTAINER(retired, Overlay, retired);
  image_free(context->device, overlay->image);
  free(overlay);
}

static void drop_from(const Block *block, Overlay **link) {
  while (*link) {
    Overlay *overlay = *link;
    *link = overlay->older;
    overlay->retired = (Retired){.steps = block->hazard.used, .destroy = destroy_overlay};
    lanes_retire(block->slab->context, &overlay->retired);
  }
}

void block_drop_images(Block *block) {
  drop_from(block, &block->overlays);
}

Status block_image(Block *block, const ImageForm *form, const Image **image) {
  Overlay **link = &block->overlays;
  for (int count = 1; *link; count++) {
    *image = (*link)->image;
    if (memcmp(image_form(*image), form, sizeof *form) == 0) {
      return OK;
    }
    if (count == MOST_OVERLAYS) {
      drop_from(block, link);
    } else {
      link = &(*link)->older;
    }
  }
  Overlay *overlay = malloc(sizeof *overlay);
  if (!overlay) {
    return out_of_host_memory();
  }
  Status status = image_new(block->slab->context->device, form, &block->region, &overlay->image);
  if (status != OK) {
    free(overlay);
    return status;
  }
  overlay->older = block->overlays;
  block->overlays = overlay;
  *image = overlay->image;
  return OK;
}
