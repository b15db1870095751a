// What kernels find wrong, such as a bad index or a singular matrix. Each batch and graph has a
// record that holds its first.
//
// A fault belongs to the first Future that is made after it, which raises it at every wait. Other
// Futures do not raise it, unless that one is dropped. A call that blocks, such as a read, cannot
// tell whether its data came from the faulty work, so it raises every fault that no call has yet.
#ifndef GPU_RUNTIME_FAULT_H
#define GPU_RUNTIME_FAULT_H

#include "runtime/lanes.h"

typedef struct Fault Fault;

// A Future's right to the faults of the work that it covers and no earlier Future does.
typedef struct Claim {
  Link link;           // in the context's list, until that work is known to have finished
  Steps earlier, last; // in each lane, it has the steps after `earlier`, up to `last`
  Fault *fault;        // the one that it raises, once it has left the list
} Claim;

// Gives `*record` a cleared record, unless it has one.
Status fault_record_prepare(Context *context, Block **record);
// Gives the context the word of shaders/primitives/alarm.glsl, unless it has it.
Status fault_alarm_prepare(Context *context);
bool fault_alarm_is_raised(const Context *context);
// Takes note of what a finished batch reported.
void faults_collect(Context *context, unsigned lane, const Batch *batch);
// Fails with the first fault in some finished work that no call has raised. That work's other
// faults then count as raised too.
Status faults_raise(Context *context, const Steps *steps);
void faults_free(Context *context);

// `steps` must have been submitted.
void claim_begin(Context *context, const Steps *steps, Claim *claim);
// For a claim whose work has finished. If it fails with a fault, it does so at every call.
Status claim_raise(Context *context, Claim *claim);
// Leaves the faults that no call has raised to the next wait.
void claim_end(Context *context, Claim *claim);

#endif
