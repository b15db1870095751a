// Hooks for the end of a host's thread, which csrc/vulkan needs to work round drivers' bugs. Only
// glibc can run a hook before a thread's other destructors, so elsewhere these do nothing.
#ifndef GPU_OS_THREAD_H
#define GPU_OS_THREAD_H

#include <stdbool.h>

// Calls `hook` when this thread ends or calls `exit`, before any library's exit handlers.
void thread_at_end(void (*hook)(void *unused));

// Marks this thread as one that has called a driver. When it begins to end, it loses the mark and
// calls `last` with the process's lock held. The main thread keeps its mark.
void thread_watch(void (*last)(void));
// Whether no other thread has that mark.
bool thread_is_alone(void);
// Whether less than half of the process's keys for thread-specific data are taken.
bool thread_has_spare_keys(void);
// Call it with the process's lock held. It waits until no other marked thread is in the middle of
// ending, and releases the lock meanwhile. It gives up on a thread after a second, since one of the
// host's own destructors there may be waiting for this thread.
void thread_await_ending(void);

#endif
