// The program wgpu-trial, which trial.h explains.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#include "wgpu/program.h"
#include "wgpu/trial.h"

// The parent process is waiting, so this exits at once and leaves it to the system to close the
// device.
static _Noreturn void finish(int verdict) {
  putchar(verdict);
  fflush(stdout);
  _Exit(EXIT_SUCCESS);
}

// Reads that many bytes of standard input, and puts a NUL after them.
static char *read_bytes(size_t count) {
  char *bytes = calloc(count + 1, 1);
  if (!bytes || fread(bytes, 1, count, stdin) != count) {
    finish(TRIAL_NOT_HELD);
  }
  return bytes;
}

int main(void) {
  // A panic of wgpu aborts the process. That is an expected result here, so it should leave no core
  // file.
  signal(SIGABRT, _Exit);
  Trial *trial = (Trial *)read_bytes(sizeof *trial);
  trial->source.code = read_bytes(trial->source.code_bytes);
  trial->source.entrypoint = trial->entrypoint_bytes ? read_bytes(trial->entrypoint_bytes) : NULL;
  BackendDevice *device;
  if (adapter_open(trial->device_index, &device) != OK) {
    finish(TRIAL_NOT_HELD);
  }
  BackendProgram *program;
  (void)wgsl_compile(device, &trial->source, &program);
  finish(TRIAL_SURVIVED);
}
