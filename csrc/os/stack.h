// Runs deeply recursive code on a stack of its own, whatever stack the host gave the caller.
#ifndef GPU_OS_STACK_H
#define GPU_OS_STACK_H

#include "base/status.h"

// Calls `function` on a new thread and waits for it. Only the pages that it touches take memory.
Status stack_run(size_t bytes, Status (*function)(void *), void *argument);

#endif
