// The ends of a host's threads. Only glibc tells C of them in time, and elsewhere these do nothing.
#ifndef GPU_OS_THREAD_H
#define GPU_OS_THREAD_H

#include <stdbool.h>

// Calls `hook` when this thread ends or calls `exit`, before any library's exit handlers.
void thread_at_end(void (*hook)(void *unused));

// Counts this thread until it starts to end, when it calls `last` under the process's lock. The
// main thread stays counted.
void thread_watch(void (*last)(void));
// Whether no other thread is counted.
bool thread_is_alone(void);
// Whether less than half of the process's keys for thread-specific data are taken.
bool thread_has_spare_keys(void);
// Returns, with that lock held as before, once no other watched thread is ending. It gives up on
// one after a second, since a host's own destructors there may wait for this thread.
void thread_await_ending(void);

#endif
