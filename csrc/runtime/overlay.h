// The images that lie over a block's memory. A block keeps its latest few while it is cached, so a
// launch that takes it again seldom has to make one.
#ifndef GPU_RUNTIME_OVERLAY_H
#define GPU_RUNTIME_OVERLAY_H

#include "runtime/allocator.h"

// The block must have just been taken, so that no graph still needs an image that it gives up.
Status block_image(Block *block, const ImageForm *form, const Image **image);
// They are destroyed once the work on the block is done.
void block_drop_images(Block *block);

#endif
