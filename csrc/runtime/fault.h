// Bad indices that kernels find. Each batch and graph has a record that holds its first.
#ifndef GPU_RUNTIME_FAULT_H
#define GPU_RUNTIME_FAULT_H

#include "runtime/lanes.h"

// Gives `*record` a cleared record, unless it has one.
Status fault_record_prepare(Context *context, Block **record);
// Gives the context the word of shaders/primitives/alarm.glsl, unless it has it.
Status fault_alarm_prepare(Context *context);
bool fault_alarm_is_raised(const Context *context);
// Takes note of what a finished batch reported.
void faults_collect(Context *context, unsigned lane, const Batch *batch);
// Fails with the first fault in some finished work, and forgets all of that work's.
Status faults_raise(Context *context, const Steps *steps);
void faults_free(Context *context);

#endif
