// For loader.c: mocks a family of queues that only copy, on top of lavapipe's one queue. A copy is
// held back until something waits for it, so work that fails to wait for the copy runs before it,
// and gives a wrong result. It supports one device, and one submission in each call.
#ifndef SPEC_COPY_QUEUES_H
#define SPEC_COPY_QUEUES_H

#include "real_loader.h"

#include <stdbool.h>

enum { COPY_FAMILY = 1, MOST_WAITS = 16 };

static struct {
  VkQueue queue;
  VkCommandBuffer commands; // null if no copy is held
  VkSemaphore signal, waits[MOST_WAITS];
  uint64_t value, wait_values[MOST_WAITS];
  VkPipelineStageFlags stages[MOST_WAITS];
  uint32_t wait_count;
} held;

static void copy_queues_offer(uint32_t *count, VkQueueFamilyProperties *families) {
  *count = COPY_FAMILY + 1;
  if (families) {
    families[COPY_FAMILY] =
        (VkQueueFamilyProperties){.queueFlags = VK_QUEUE_TRANSFER_BIT, .queueCount = 2};
  }
}

static VkQueue copy_queue(VkDevice device) {
  REAL(vkGetDeviceQueue)(device, 0, 0, &held.queue);
  return (VkQueue)(void *)&held;
}

static void copy_queues_run(void) {
  VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                          .waitSemaphoreValueCount = held.wait_count,
                                          .pWaitSemaphoreValues = held.wait_values,
                                          .signalSemaphoreValueCount = 1,
                                          .pSignalSemaphoreValues = &held.value};
  VkSubmitInfo submit = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                         .pNext = &values,
                         .waitSemaphoreCount = held.wait_count,
                         .pWaitSemaphores = held.waits,
                         .pWaitDstStageMask = held.stages,
                         .commandBufferCount = 1,
                         .pCommandBuffers = &held.commands,
                         .signalSemaphoreCount = 1,
                         .pSignalSemaphores = &held.signal};
  if (held.commands) {
    (void)REAL(vkQueueSubmit)(held.queue, 1, &submit, VK_NULL_HANDLE);
    held.commands = NULL;
  }
}

static void copy_queues_run_for(uint32_t count, const VkSemaphore *awaited) {
  for (uint32_t index = 0; index < count; index++) {
    if (awaited[index] == held.signal) {
      copy_queues_run();
    }
  }
}

// False if the queue is a real one.
static bool copy_queues_hold(VkQueue queue, const VkSubmitInfo *submit) {
  if (queue != (VkQueue)(void *)&held) {
    return false;
  }
  const VkTimelineSemaphoreSubmitInfo *values = submit->pNext;
  copy_queues_run();
  held.commands = submit->pCommandBuffers[0];
  held.signal = submit->pSignalSemaphores[0];
  held.value = values->pSignalSemaphoreValues[0];
  held.wait_count = submit->waitSemaphoreCount;
  for (uint32_t index = 0; index < held.wait_count; index++) {
    held.waits[index] = submit->pWaitSemaphores[index];
    held.wait_values[index] = values->pWaitSemaphoreValues[index];
    held.stages[index] = submit->pWaitDstStageMask[index];
  }
  return true;
}

#endif
