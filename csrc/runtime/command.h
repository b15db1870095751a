// The one form that all work takes, and the one function that queues it.
#ifndef GPU_RUNTIME_COMMAND_H
#define GPU_RUNTIME_COMMAND_H

#include "runtime/context.h"

typedef struct Access {
  Block *block;
  bool writes;
} Access;

typedef struct Command {
  Pipeline *pipeline; // null for a copy by the copy engine, whose first access is its target
  Dispatch dispatch;
  uint8_t *push; // the same as the dispatch's; a fault record's address is written into it
  bool draws;    // random numbers, so that its push constants hold a Draw
  Copy copy;
  Access *accesses;
  uint32_t access_count;
  const char *transfer; // names a command that only moves data
  uint64_t bytes;       // that it touches, as far as is known
  uint64_t began;       // when the host began to prepare it, from trace_clock
} Command;

// Records a command after all that it conflicts with, in the current stream or graph. A refused
// command leaves no trace.
Status command_queue(Context *context, Command *command);

// Adds the work that some accesses must follow. Fails if the host holds one of their blocks, if one
// that they read has no contents yet, or if one lies over a file that has changed.
Status accesses_gather(Context *context, const Access *accesses, uint32_t count, Steps *needed);
// Notes the accesses as part of the current lane's present step.
void accesses_note(Context *context, const Access *accesses, uint32_t count);
// Waits for the current lane if some accesses that it has queued touch a synchronous block.
Status accesses_await(Context *context, const Access *accesses, uint32_t count);
// Fails with `state` if the block waits for a graph's replay to give it contents.
Status block_check_contents(const Context *context, const Block *block);
// Ends a call that has written a block, or all of it if `whole`. That call has waited if the block
// is synchronous, and Lua may read the result next, so it fails with a fault in the work so far.
Status block_end_write(Context *context, Block *block, bool whole);
// What is known of the time that such commands take, and this one's size in its units.
Timing *command_timing(Context *context, const Command *command, uint64_t *size);
// `fault_record` is made if the command needs one.
Status command_encode(Context *context, Command *command, Recorder *recorder, Block **fault_record);

#endif
