// Images as a whole shader's arguments.
//
// An image lies in a scratch block that its command writes. So it is ordered, counted against the
// memory limit and kept by a graph as any block is.
#ifndef GPU_RUNTIME_LAUNCH_IMAGE_H
#define GPU_RUNTIME_LAUNCH_IMAGE_H

#include "runtime/launch.h"

// Checks the argument of an image parameter, and gives the image that it needs.
Status launch_check_image(const Launch *launch, uint32_t place, ImageForm *form);
// Binds an image that is filled from a dense view, which the work lists among its accesses already.
Status launch_bind_image(Launch *launch, uint32_t place, const ImageForm *form, const View *view);
void launch_bind_sampler(Launch *launch, uint32_t place);

#endif
