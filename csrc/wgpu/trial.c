#include "wgpu/trial.h"

#include <stdlib.h>
#include <string.h>

#include "os/child.h"
#include "wgpu/program.h"

static Status run_trial(const BackendDevice *device, const BackendSource *source,
                        ChildOutput *output) {
  const char *entrypoint = source->entrypoint ? source->entrypoint : "";
  size_t entrypoint_bytes = source->entrypoint ? strlen(entrypoint) + 1 : 0;
  size_t bytes = sizeof(Trial) + source->code_bytes + entrypoint_bytes;
  Trial *trial = calloc(1, bytes);
  if (!trial) {
    return out_of_host_memory();
  }
  *trial = (Trial){device->index, entrypoint_bytes, *source};
  char *code = memcpy(trial + 1, source->code, source->code_bytes);
  memcpy(code + source->code_bytes, entrypoint, entrypoint_bytes);
  Status status = child_run(device->trial_path, trial, bytes, output);
  free(trial);
  return status;
}

Status trial_compile(BackendDevice *device, const BackendSource *source, BackendProgram **made) {
  ChildOutput output;
  TRY(run_trial(device, source, &output));
  if (output.last == TRIAL_SURVIVED) {
    return wgsl_compile(device, source, made);
  }
  if (output.last == TRIAL_NOT_HELD) {
    return fail(ERROR_UNAVAILABLE, "%s cannot open the device", device->trial_path);
  }
  // A panic gives its place in one line, and its reason in the next.
  const char *panic = strstr(output.start, "panicked at");
  const char *line_end = panic ? strchr(panic, '\n') : NULL;
  const char *reason = line_end ? line_end + 1 : "it gave no reason";
  return fail(ERROR_COMPILE, "the compiler crashes on this code: %.*s", (int)strcspn(reason, "\n"),
              reason);
}
