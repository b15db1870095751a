// Buffers and the views that borrow from them.
#ifndef GPU_RUNTIME_BUFFER_H
#define GPU_RUNTIME_BUFFER_H

#include "base/overlap.h"
#include "runtime/context.h"
#include "runtime/view.h"

typedef struct Snapshot Snapshot;

typedef struct Buffer {
  Object object;
  View view;
  struct Buffer *root; // which holds the block
  bool dense, injective, readonly;
  Borrow counter;
  uint32_t skip, step; // of a counted view, as in Length
  Snapshot *download;  // a root's unread one
} Buffer;

// A root over a dense view, whose reference to the block it takes over, also on failure.
Status buffer_adopt(Context *context, const View *view, Buffer **made);
Status buffer_new(Context *context, Pool pool, const Type *type, const Shape *shape, Buffer **made);
// Closes it with `close`, and gives up its struct, to which nothing else holds a reference.
void buffer_dispose(Buffer *buffer, void (*close)(Object *));
// For one that no userdata holds. Takes null.
void buffer_discard(Buffer *buffer);

// The view is counted if its parent is.
Status buffer_view(Buffer *parent, const Type *type, const Layout *layout, Buffer **made);
Status buffer_slice(Buffer *parent, int64_t axis, int64_t first, int64_t count, int64_t step,
                    Buffer **made);
Status buffer_field(Buffer *parent, const char *name, Buffer **made);
Status buffer_reinterpret(Buffer *parent, const Type *type, Buffer **made);
Status buffer_counted(Buffer *parent, Buffer *counter, Buffer **made);
// A view with no counter, of the first `length` places along axis 0.
Status buffer_trim(Buffer *parent, uint32_t length, Buffer **made);
// The same, of the whole capacity.
Status buffer_uncounted(Buffer *parent, Buffer **made);
// Makes a new buffer counted by a new counter. Closing either closes both.
void buffer_own_counter(Buffer *buffer, Buffer *counter);

static inline bool buffer_is_counted(const Buffer *buffer) {
  return buffer->counter.owner != NULL;
}

Length buffer_length(const Buffer *buffer);
// "device", "host" or "wrapped".
const char *buffer_location(const Buffer *buffer);
Overlap buffer_overlap(const Buffer *a, const Buffer *b);

Status buffer_check_writable(const Buffer *buffer, const char *name);
// Ends each message that refuses a counted view.
#define TRIM_ADVICE "; x:trim() waits for the length and gives a plain view"
Status buffer_check_uncounted(const Buffer *buffer, const char *action);

// Starts the work that touches it, so that asking again and again comes to an end.
Status buffer_in_use(Buffer *buffer, bool *in_use);

#endif
