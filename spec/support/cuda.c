// A mock of NVIDIA's libcuda.so.1, with three devices. The second has the UUID that the loader's
// change "nvidia" gives. Each call that changes something is reported on standard output, and the
// function that GPU_TEST_CUDA_FAILS names fails.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORT __attribute__((visibility("default")))

enum { DEVICES = 3, FIRST_HANDLE = 40, UUID_BYTES = 16, FAILURE = 999 };

static int is_initialised;

static int outcome(const char *function) {
  const char *failing = getenv("GPU_TEST_CUDA_FAILS");
  return is_initialised && !(failing && strcmp(failing, function) == 0) ? 0 : FAILURE;
}

static int report(const char *function, int argument) {
  printf("%s %d\n", function, argument);
  (void)fflush(stdout);
  return outcome(function);
}

EXPORT int cuInit(unsigned flags);
EXPORT int cuDeviceGetCount(int *count);
EXPORT int cuDeviceGet(int *device, int ordinal);
EXPORT int cuDeviceGetUuid(char *uuid, int device);
EXPORT int cuDevicePrimaryCtxRetain(void **context, int device);
EXPORT int cuDevicePrimaryCtxRelease_v2(int device);

int cuInit(unsigned flags) {
  is_initialised = 1;
  return report(__func__, (int)flags);
}

int cuDeviceGetCount(int *count) {
  *count = DEVICES;
  return outcome(__func__);
}

int cuDeviceGet(int *device, int ordinal) {
  *device = FIRST_HANDLE + ordinal;
  return outcome(__func__);
}

int cuDeviceGetUuid(char *uuid, int device) {
  memset(uuid, 'N', UUID_BYTES);
  uuid[UUID_BYTES - 1] = device == FIRST_HANDLE + 1 ? 'N' : 'X';
  return outcome(__func__);
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  *context = &is_initialised;
  return report(__func__, device);
}

int cuDevicePrimaryCtxRelease_v2(int device) {
  return report(__func__, device);
}
