#include "vulkan/timeline.h"

#include <stdlib.h>

#include "vulkan/internal.h"

struct Timeline {
  Device *device;
  VkQueue queue;
  VkSemaphore semaphore;
  uint64_t submitted;
  Link link;
};

Status timeline_new(Device *device, QueueKind kind, uint32_t queue, Timeline **made) {
  VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                    .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  VkSemaphoreCreateInfo request = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                   .pNext = &type};
  VkSemaphore semaphore;
  TRY(device_check(device, device->vk.CreateSemaphore(device->handle, &request, NULL, &semaphore),
                   "make a queue"));
  *made = malloc(sizeof **made);
  if (!*made) {
    device->vk.DestroySemaphore(device->handle, semaphore, NULL);
    return out_of_host_memory();
  }
  **made =
      (Timeline){.device = device, .queue = device->queues[kind][queue], .semaphore = semaphore};
  list_append(&device->timelines, &(*made)->link);
  return OK;
}

void timeline_free(Timeline *timeline) {
  if (timeline) {
    timeline->device->vk.DestroySemaphore(timeline->device->handle, timeline->semaphore, NULL);
    list_remove(&timeline->link);
    free(timeline);
  }
}

Status timeline_submit(Timeline *timeline, const Submission *submission) {
  VkSemaphore waits[LANE_COUNT];
  VkPipelineStageFlags stages[LANE_COUNT];
  for (uint32_t place = 0; place < submission->wait_count; place++) {
    waits[place] = submission->waits[place]->semaphore;
    stages[place] = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  }
  VkCommandBuffer commands[2];
  uint32_t count = 0;
  for (; count < 2 && submission->recorders[count]; count++) {
    commands[count] = recorder_commands(submission->recorders[count]);
  }
  VkTimelineSemaphoreSubmitInfo values = {.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                          .waitSemaphoreValueCount = submission->wait_count,
                                          .pWaitSemaphoreValues = submission->wait_values,
                                          .signalSemaphoreValueCount = 1,
                                          .pSignalSemaphoreValues = &submission->value};
  VkSubmitInfo request = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .pNext = &values,
                          .waitSemaphoreCount = submission->wait_count,
                          .pWaitSemaphores = waits,
                          .pWaitDstStageMask = stages,
                          .commandBufferCount = count,
                          .pCommandBuffers = commands,
                          .signalSemaphoreCount = 1,
                          .pSignalSemaphores = &timeline->semaphore};
  Device *device = timeline->device;
  TRY(device_check(device, device->vk.QueueSubmit(timeline->queue, 1, &request, VK_NULL_HANDLE),
                   "submit work"));
  timeline->submitted = submission->value;
  return OK;
}

Status timeline_read(Timeline *timeline, uint64_t *value) {
  Device *device = timeline->device;
  VkResult result = device->vk.GetSemaphoreCounterValue(device->handle, timeline->semaphore, value);
  return device_check(device, result, "ask what has finished");
}

static VkResult wait_for_value(const Timeline *timeline, uint64_t value, uint64_t nanoseconds) {
  Device *device = timeline->device;
  VkSemaphoreWaitInfo request = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline->semaphore,
                                 .pValues = &value};
  return device->vk.WaitSemaphores(device->handle, &request, nanoseconds);
}

Status timeline_wait(Timeline *timeline, uint64_t value, uint64_t nanoseconds) {
  return device_check(timeline->device, wait_for_value(timeline, value, nanoseconds), "wait");
}

VkResult timelines_wait(Device *device) {
  VkResult result = VK_SUCCESS;
  for (Link *link = device->timelines.next; link != &device->timelines && result == VK_SUCCESS;
       link = link->next) {
    const Timeline *timeline = CONTAINER(link, Timeline, link);
    result = wait_for_value(timeline, timeline->submitted, UINT64_MAX);
  }
  return result;
}
