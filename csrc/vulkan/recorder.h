// A command buffer, with the descriptor sets and timestamps that its commands use.
#ifndef GPU_VULKAN_RECORDER_H
#define GPU_VULKAN_RECORDER_H

#include "vulkan/image.h"

enum { MAX_STAMPS = 2048 };

typedef struct Descriptor {
  Slot slot;
  Memory *memory;
  uint64_t offset, bytes;
  const Image *image; // if set, the shader gets this, filled from those bytes
  bool written;       // whether the image is copied back to them
  Sampling sampling;
} Descriptor;

typedef struct Dispatch {
  const Program *program;
  const void *push;
  uint32_t push_bytes;
  uint32_t groups[3];
  Memory *indirect; // if set, the groups are read from it
  uint64_t indirect_offset;
  bool plans; // whether it writes the grid of a later indirect dispatch
  const Descriptor *descriptors;
  uint32_t descriptor_count;
  bool has_images;
} Dispatch;

typedef struct Copy {
  Memory *from, *to;
  uint64_t from_offset, to_offset, bytes;
} Copy;

typedef struct Recorder Recorder;

// A recorder for QUEUE_COPY holds just one copy at a time.
Status recorder_new(Device *device, QueueKind kind, Recorder **made);
void recorder_free(Recorder *recorder);

// Forgets the earlier commands, which must have finished. `replayed` lets the new ones be submitted
// many times, also while they run.
Status recorder_begin(Recorder *recorder, bool replayed);
// Who must see the commands' writes, which decides the closing barrier: nobody, the host, or also
// later commands. If the host waits for the commands before it submits more, those see the writes
// with no barrier, and leaving it out saves microseconds.
typedef enum Audience { AUDIENCE_NOBODY, AUDIENCE_HOST, AUDIENCE_ALL } Audience;
Status recorder_end(Recorder *recorder, Audience audience);

// Makes the commands that come next follow all before.
void recorder_barrier(Recorder *recorder);
// On failure nothing is recorded.
Status recorder_dispatch(Recorder *recorder, const Dispatch *dispatch);
void recorder_copy(Recorder *recorder, const Copy *copy);

// Needed once before recorder_stamp.
Status recorder_prepare_stamps(Recorder *recorder);
// Records a timestamp, taken when the commands so far have finished, and gives its number.
uint32_t recorder_stamp(Recorder *recorder);
// A finished stamp, in nanoseconds on the device's clock.
Status recorder_read_stamp(Recorder *recorder, uint32_t stamp, uint64_t *time);

#endif
