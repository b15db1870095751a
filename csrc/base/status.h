// Failures as values. A function returns a code, and leaves the message in a buffer of the calling
// thread.
#ifndef GPU_BASE_STATUS_H
#define GPU_BASE_STATUS_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>

typedef enum Status {
  OK,
  ERROR_ARGUMENT,
  ERROR_BOUNDS,
  ERROR_CLOSED,
  ERROR_FOREIGN,
  ERROR_OVERLAP,
  ERROR_READONLY,
  ERROR_COMPILE,
  ERROR_UNAVAILABLE,
  ERROR_UNSUPPORTED,
  ERROR_MEMORY,
  ERROR_IO,
  ERROR_LOST,
  ERROR_BUSY,
  ERROR_STATE,
  ERROR_SINGULAR,
  ERROR_ASSERT,
  STATUS_COUNT
} Status;

// Has the compiler check a format. To MinGW, `printf` alone means Microsoft's, which lacks %zu.
#ifdef __MINGW32__
#define FORMATS(format_at, values_at) __attribute__((format(gnu_printf, format_at, values_at)))
#else
#define FORMATS(format_at, values_at) __attribute__((format(printf, format_at, values_at)))
#endif

enum { MESSAGE_BYTES = 1024 };

// Sets this thread's message. The arguments may include the message before it.
__attribute__((cold)) FORMATS(1, 2) void status_explain(const char *format, ...);
const char *status_message(void);
const char *status_name(Status status);

#define fail(code, ...) (status_explain(__VA_ARGS__), (Status)(code))
#define out_of_host_memory() fail(ERROR_MEMORY, "the host is out of memory")

// Returns a failure to the caller.
#define TRY(call) \
  do { \
    Status tried = (call); \
    if (tried != OK) { \
      return tried; \
    } \
  } while (0)

#endif
