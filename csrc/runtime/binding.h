// A generated kernel with buffers attached to its slots.
#ifndef GPU_RUNTIME_BINDING_H
#define GPU_RUNTIME_BINDING_H

#include "runtime/buffer.h"
#include "runtime/kernel.h"

// Slots are numbered as the kernel's parameters are: reads, then writes.
typedef struct Binding {
  Object object;
  Kernel *kernel;
  uint32_t count, reads;
  uint32_t ever_set; // a bit for each slot
  Borrow slots[MAX_SLOTS];
} Binding;

Status binding_new(Kernel *kernel, uint32_t count, Binding **made);
// Turns the number of a read slot or a write slot into its index among the kernel's parameters.
Status binding_place(const Binding *binding, bool writes, int64_t slot, uint32_t *place);
Status binding_set(Binding *binding, uint32_t place, Buffer *buffer, bool match_count);

// The slot must be set.
const Buffer *binding_buffer(const Binding *binding, uint32_t place);
uint32_t binding_uniform_bytes(const Binding *binding);
uint32_t binding_header_words(const Binding *binding);
// `words` is the whole uniform block, whose header is filled in here.
Status binding_dispatch(Binding *binding, uint32_t *words);

#endif
