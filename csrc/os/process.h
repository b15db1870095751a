// The clock, and what the whole process shares.
#ifndef GPU_OS_PROCESS_H
#define GPU_OS_PROCESS_H

#include <stdint.h>

// Nanoseconds on a clock that never steps back.
uint64_t clock_now(void);

// One lock for the process, which a fork leaves unlocked.
void process_lock(void);
void process_unlock(void);

// A number that differs in a child forked after the first process_lock.
uint32_t process_generation(void);

uint32_t processor_count(void);

#endif
