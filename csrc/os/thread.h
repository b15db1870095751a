// The ends of a host's threads. Only glibc tells C of them in time, and elsewhere these do nothing.
#ifndef GPU_OS_THREAD_H
#define GPU_OS_THREAD_H

#include <stdbool.h>

// Calls `hook` when this thread ends or calls `exit`, before any library's exit handlers.
void thread_at_end(void (*hook)(void *unused));

// Makes this thread, unless it is the main one, take the process's lock as it starts to end.
void thread_watch(void);
bool thread_any_watched(void);
// Under that lock, waits for another watched thread that has started to end. It gives up after a
// second, since a host's own destructors in that thread may wait for this one.
void thread_await_ending(void);

#endif
