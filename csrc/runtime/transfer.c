#include "runtime/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "base/arithmetic.h"
#include "runtime/command.h"
#include "runtime/copy.h"
#include "runtime/provider.h"

// A large transfer goes through staging in pieces, so that the host copies one while the device
// moves another.
#define PIECE_BYTES (16 * MIB)
enum { PIECES_AHEAD = 4 };
// The host can read some device memory directly, but uncached: each word is a round trip over the
// bus. Past this many bytes, a copy by the device is quicker.
enum { HOST_VISIBLE_BYTES = 16 };

static Status check_range(const Buffer *buffer, Range range) {
  uint32_t count = buffer->view.layout.count;
  if (range.first > count || range.count > count - range.first) {
    return fail(ERROR_BOUNDS, "%" PRIu64 " elements from %" PRIu64 " leave a buffer of %" PRIu32,
                range.count, range.first, count);
  }
  return OK;
}

// Finds what a use of the view must follow, and refuses it as its commands would be refused.
static Status gather(Context *context, const View *view, bool writes, Steps *needed) {
  needed->lanes = 0;
  TRY(accesses_gather(context, &(Access){view->block, writes}, 1, needed));
  return context->recording ? OK : lanes_admit(context, needed);
}

Status transfer_admit(Buffer *buffer, bool writes) {
  Context *context = buffer->object.context;
  const View *counter = buffer_length(buffer).counter;
  Steps needed;
  TRY(counter ? gather(context, counter, false, &needed) : OK);
  return gather(context, &buffer->view, writes, &needed);
}

// Whether the host may copy the elements itself. It may not if a graph or a trace must see the
// transfer as a command, or if the buffer is shared with a host program, whose work on it only the
// queue can order.
static bool may_bypass_queue(const Context *context, const View *view) {
  return !view->block->shared && layout_is_dense(&view->layout) && !context->recording &&
         !trace_is_on(&context->trace);
}

static uint8_t *host_address(const Context *context, const View *view, uint64_t first) {
  uint8_t *host = view->block->region.host;
  return host && may_bypass_queue(context, view)
             ? host + view_offset(view) + first * view->type->size
             : NULL;
}

static const uint8_t *readable_address(const Context *context, const View *view, Range range) {
  const uint8_t *host_visible = view->block->region.host_visible;
  if (host_visible && range.count * view->type->size <= HOST_VISIBLE_BYTES &&
      may_bypass_queue(context, view)) {
    return host_visible + view_offset(view) + range.first * view->type->size;
  }
  return host_address(context, view, range.first);
}

// Reads uncached device memory by aligned words. `memcpy` reads some bytes twice, which would be
// two round trips. Blocks are aligned, so the words stay within the block.
static void read_across_bus(void *data, const uint8_t *host_visible, size_t bytes) {
  uint64_t words[1 + HOST_VISIBLE_BYTES / sizeof(uint64_t)];
  size_t lead = (uintptr_t)host_visible % sizeof *words;
  for (size_t word = 0; word * sizeof *words < lead + bytes; word++) {
    words[word] = ((const volatile uint64_t *)(host_visible - lead))[word];
  }
  memcpy(data, (uint8_t *)words + lead, bytes);
}

static Status take_piece(Context *context, const View *view, uint64_t left, View *piece) {
  Shape shape = {1, {(uint32_t)least(left, PIECE_BYTES / view->type->size)}};
  return view_take(context, POOL_STAGING, view->type, &shape, piece);
}

static Status end_write(Buffer *buffer, uint64_t count) {
  Block *block = buffer->view.block;
  return block_end_write(buffer->object.context, block,
                         count * buffer->view.type->size == block->bytes);
}

static Status check_write(const Buffer *buffer, Range range) {
  TRY(buffer_check_uncounted(buffer, "write"));
  TRY(buffer_check_writable(buffer, "the buffer"));
  return check_range(buffer, range);
}

Status transfer_write(Buffer *buffer, Range range, const void *data) {
  TRY(check_write(buffer, range));
  return buffer->object.context->provider->write(buffer, range, data);
}

static Status upload(Buffer *buffer, Range range, Supply supply) {
  Context *context = buffer->object.context;
  const View *view = &buffer->view;
  Steps needed;
  TRY(gather(context, view, true, &needed));
  uint32_t size = view->type->size;
  uint8_t *host = host_address(context, view, range.first);
  // The data for a wrapped buffer may overlap that very buffer, so it always goes through staging.
  if (host && range.count > 0 && block_pool(view->block) != POOL_IMPORTED &&
      lanes_reached(context, &needed)) {
    TRY(copiers_fetch(&context->copiers, host, &supply, range.count * size));
    return end_write(buffer, range.count);
  }
  for (uint64_t done = 0; done < range.count;) {
    View piece;
    Move move = {.to = view,
                 .from = &piece,
                 .to_first = (uint32_t)(range.first + done),
                 .name = "upload",
                 .began = trace_clock(&context->trace)};
    TRY(done > 0 ? lanes_flush(context, EVERY_LANE) : OK);
    TRY(take_piece(context, view, range.count - done, &piece));
    move.count = piece.layout.count;
    Status status =
        copiers_fetch(&context->copiers, piece.block->region.host, &supply, view_bytes(&piece));
    status = status == OK ? copy_elements(context, &move) : status;
    supply.offset += view_bytes(&piece);
    block_release(piece.block);
    TRY(status);
    done += move.count;
  }
  return end_write(buffer, range.count);
}

Status vulkan_write(Buffer *buffer, Range range, const void *data) {
  return upload(buffer, range, (Supply){.memory = data});
}

// A large array's last piece is submitted at once, so that the device moves it while the host reads
// the next array.
Status transfer_load(Buffer *buffer, Range range, const File *file, uint64_t offset) {
  TRY(check_write(buffer, range));
  TRY(upload(buffer, range, (Supply){.file = file, .offset = offset}));
  bool is_large = range.count * buffer->view.type->size >= MIB;
  return is_large ? lanes_flush(buffer->object.context, EVERY_LANE) : OK;
}

// A ring of staging pieces whose copies are queued, and that the host has yet to read.
typedef struct Download {
  View pieces[PIECES_AHEAD];
  uint32_t oldest, count;
  uint64_t asked;
} Download;

static Status ask_ahead(Context *context, const View *view, Range range, Download *download) {
  while (download->count < PIECES_AHEAD && download->asked < range.count) {
    View *piece = &download->pieces[(download->oldest + download->count) % PIECES_AHEAD];
    TRY(take_piece(context, view, range.count - download->asked, piece));
    download->count++;
    TRY(copy_elements(context, &(Move){.to = piece,
                                       .from = view,
                                       .from_first = (uint32_t)(range.first + download->asked),
                                       .count = piece->layout.count,
                                       .name = "download"}));
    TRY(lanes_start(context, &piece->block->hazard.written));
    download->asked += piece->layout.count;
  }
  return OK;
}

static void drop_oldest(Download *download) {
  block_release(download->pieces[download->oldest].block);
  download->oldest = (download->oldest + 1) % PIECES_AHEAD;
  download->count--;
}

static Status read_pieces(Context *context, const View *view, Range range, char *data,
                          Download *download) {
  TRY(ask_ahead(context, view, range, download));
  while (download->count > 0) {
    const View *piece = &download->pieces[download->oldest];
    TRY(context_wait(context, &piece->block->hazard.written, "a read"));
    copiers_copy(&context->copiers, data, piece->block->region.host, view_bytes(piece));
    data += view_bytes(piece);
    drop_oldest(download);
    TRY(ask_ahead(context, view, range, download));
  }
  return OK;
}

Status vulkan_read(Context *context, const View *view, Range range, void *data) {
  Steps needed;
  TRY(context_check_may_wait(context, "a read"));
  TRY(gather(context, view, false, &needed));
  const uint8_t *host = readable_address(context, view, range);
  if (host && range.count > 0) {
    TRY(context_wait(context, &needed, "a read"));
    if (view->block->region.host_visible) {
      read_across_bus(data, host, range.count * view->type->size);
    } else if (block_pool(view->block) == POOL_IMPORTED) {
      memmove(data, host, range.count * view->type->size);
    } else {
      copiers_copy(&context->copiers, data, host, range.count * view->type->size);
    }
    return OK;
  }
  Download download = {0};
  Status status = read_pieces(context, view, range, data, &download);
  while (download.count > 0) {
    drop_oldest(&download);
  }
  return status;
}

Status transfer_read(Buffer *buffer, Range range, void *data) {
  Context *context = buffer->object.context;
  TRY(check_range(buffer, range));
  return context->provider->read(context, &buffer->view, range, data);
}

Status transfer_shape(Buffer *buffer, Shape *shape) {
  Length length = buffer_length(buffer);
  *shape = buffer->view.layout.shape;
  if (length.counter) {
    uint32_t value = 0;
    TRY(vulkan_read(buffer->object.context, length.counter, (Range){0, 1}, &value));
    uint64_t left = value > length.skip ? divide_up(value - length.skip, length.step) : 0;
    shape->dims[0] = (uint32_t)least(left, length.capacity);
  }
  return OK;
}

Status transfer_copy(Buffer *to, Range range, Buffer *from) {
  Context *context = to->object.context;
  TRY(buffer_check_uncounted(to, "write"));
  TRY(buffer_check_uncounted(from, "write"));
  TRY(buffer_check_writable(to, "the buffer"));
  if (to->view.type != from->view.type) {
    return fail(ERROR_ARGUMENT, "the data must be a buffer of %s, got one of %s%s",
                to->view.type->name, from->view.type->name,
                conversion_advice(to->view.type, from->view.type));
  }
  TRY(check_range(to, range));
  Move move = {.to = &to->view,
               .from = &from->view,
               .to_first = (uint32_t)range.first,
               .count = (uint32_t)range.count,
               .name = "copy"};
  if (buffer_overlap(to, from) == OVERLAP_NONE) {
    TRY(copy_elements(context, &move));
    return end_write(to, range.count);
  }
  View aside;
  TRY(view_take(context, POOL_DEVICE, from->view.type, &(Shape){1, {move.count}}, &aside));
  Status status = copy_all(context, &aside, &from->view);
  move.from = &aside;
  status = status == OK ? copy_elements(context, &move) : status;
  block_release(aside.block);
  return status == OK ? end_write(to, range.count) : status;
}

Status transfer_fill(Buffer *buffer, const void *element) {
  Context *context = buffer->object.context;
  Steps needed;
  TRY(buffer_check_uncounted(buffer, "fill"));
  TRY(buffer_check_writable(buffer, "the buffer"));
  TRY(gather(context, &buffer->view, true, &needed));
  uint8_t *host = host_address(context, &buffer->view, 0);
  if (host && !element && lanes_reached(context, &needed)) {
    memset(host, 0, view_bytes(&buffer->view));
  } else {
    TRY(copy_fill(context, &buffer->view, element));
  }
  return end_write(buffer, buffer->view.layout.count);
}

static Status copy_across(Buffer *to, Buffer *from) {
  uint32_t count = from->view.layout.count;
  uint64_t step = least(greatest(count, 1), PIECES_AHEAD * PIECE_BYTES / from->view.type->size);
  void *data = malloc(step * from->view.type->size);
  Status status = data ? OK : out_of_host_memory();
  for (uint64_t first = 0; first < count && status == OK; first += step) {
    Range range = {first, least(step, count - first)};
    status = transfer_read(from, range, data);
    status = status == OK ? transfer_write(to, range, data) : status;
  }
  free(data);
  return status;
}

static Status fill_clone(Buffer *clone, Buffer *source, Buffer **counter) {
  Context *context = clone->object.context;
  if (context != source->object.context) {
    TRY(buffer_check_uncounted(source, "a copy to another context"));
    return copy_across(clone, source);
  }
  if (!buffer_is_counted(source)) {
    return copy_all(context, &clone->view, &source->view);
  }
  Length length = buffer_length(source);
  TRY(buffer_new(context, POOL_DEVICE, length.counter->type, &(Shape){1, {1}}, counter));
  buffer_own_counter(clone, *counter);
  return copy_counted(context, &clone->view, &source->view, &length, &(*counter)->view);
}

Status transfer_clone(Buffer *source, Context *context, Buffer **made, Buffer **counter) {
  Buffer *clone;
  *counter = NULL;
  TRY(buffer_new(context, POOL_DEVICE, source->view.type, &source->view.layout.shape, &clone));
  Status status = fill_clone(clone, source, counter);
  if (status != OK) {
    buffer_discard(clone);
    buffer_discard(*counter);
    return status;
  }
  *made = clone;
  return OK;
}
