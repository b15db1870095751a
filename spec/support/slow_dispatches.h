// For loader.c: a device on which each dispatch takes a fixed time. A submission reports how many
// it holds, and takes that long to return, which to the caller is as if the work did.
#ifndef SPEC_SLOW_DISPATCHES_H
#define SPEC_SLOW_DISPATCHES_H

#include "failures.h"

#include <unistd.h>

enum { MOST_COMMAND_BUFFERS = 256, DISPATCH_MICROSECONDS = 20000 };

static unsigned *dispatches_in(VkCommandBuffer commands) {
  static VkCommandBuffer known[MOST_COMMAND_BUFFERS];
  static unsigned counts[MOST_COMMAND_BUFFERS];
  size_t slot = 0;
  while (slot < MOST_COMMAND_BUFFERS - 1 && known[slot] && known[slot] != commands) {
    slot++;
  }
  known[slot] = commands;
  return &counts[slot];
}

static void dispatches_note(VkCommandBuffer commands) {
  if (wants("counted-dispatches")) {
    ++*dispatches_in(commands);
  }
}

static void dispatches_submit(const VkSubmitInfo *submit) {
  if (!wants("counted-dispatches")) {
    return;
  }
  unsigned total = 0;
  for (uint32_t index = 0; index < submit->commandBufferCount; index++) {
    total += *dispatches_in(submit->pCommandBuffers[index]);
  }
  char text[16];
  (void)snprintf(text, sizeof text, "%u", total);
  report("submitted", text);
  for (; total > 0 && wants("slow-dispatches"); total--) {
    usleep(DISPATCH_MICROSECONDS);
  }
}

static VkResult changed_vkBeginCommandBuffer(VkCommandBuffer commands,
                                             const VkCommandBufferBeginInfo *info) {
  MAY_FAIL(vkBeginCommandBuffer)
  if (wants("counted-dispatches")) {
    *dispatches_in(commands) = 0;
  }
  return REAL(vkBeginCommandBuffer)(commands, info);
}

#endif
