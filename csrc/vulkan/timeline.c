#include "vulkan/timeline.h"

#include <stdlib.h>

#include "os/process.h"
#include "os/thread.h"
#include "vulkan/internal.h"

struct Timeline {
  Device *device;
  VkQueue queue;
  VkSemaphore semaphore;
  _Atomic uint64_t submitted;
  const void *_Atomic submitter; // identifies the thread that submitted last; null until one has
  uint32_t generation;
  Link link, on_cpu;
};

// The timelines of the CPU devices that we opened, guarded by the process's lock.
static Link cpu_timelines = {&cpu_timelines, &cpu_timelines};
static _Thread_local bool is_hooked;

static VkResult wait_for_value(const Timeline *timeline, uint64_t value, uint64_t nanoseconds) {
  Device *device = timeline->device;
  VkSemaphoreWaitInfo request = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                 .semaphoreCount = 1,
                                 .pSemaphores = &timeline->semaphore,
                                 .pValues = &value};
  return device->vk.WaitSemaphores(device->handle, &request, nanoseconds);
}

// Lavapipe compiles shaders on its queue's thread, and crashes if `exit` destroys LLVM's globals
// meanwhile. So a thread that ends or exits first waits for the work that it submitted.
static void await_cpu_timelines(void *unused) {
  (void)unused;
  process_lock();
  for (Link *link = cpu_timelines.next; link != &cpu_timelines; link = link->next) {
    const Timeline *timeline = CONTAINER(link, Timeline, on_cpu);
    if (timeline->submitter == &is_hooked && timeline->generation == process_generation()) {
      (void)wait_for_value(timeline, timeline->submitted, UINT64_MAX);
    }
  }
  process_unlock();
}

static void await_at_thread_end(Timeline *timeline) {
  if (!is_hooked) {
    is_hooked = true;
    thread_at_end(await_cpu_timelines);
  }
  if (!timeline->submitter) {
    process_lock();
    timeline->generation = process_generation();
    list_append(&cpu_timelines, &timeline->on_cpu);
    process_unlock();
  }
  timeline->submitter = &is_hooked;
}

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
  if (timeline && timeline->submitter) {
    process_lock();
    list_remove(&timeline->on_cpu);
    process_unlock();
  }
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
  if (device->info.kind == DEVICE_CPU && !device->borrowed) {
    await_at_thread_end(timeline);
  }
  return OK;
}

Status timeline_read(Timeline *timeline, uint64_t *value) {
  Device *device = timeline->device;
  VkResult result = device->vk.GetSemaphoreCounterValue(device->handle, timeline->semaphore, value);
  return device_check(device, result, "ask what has finished");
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
