#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static _Thread_local char message[MESSAGE_BYTES];

void status_explain(const char *format, ...) {
  char text[MESSAGE_BYTES];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  memcpy(message, text, strlen(text) + 1);
}

const char *status_message(void) {
  return message;
}

const char *status_name(Status status) {
  static const char *const names[STATUS_COUNT] = {
      "ok",       "argument", "bounds",      "closed",      "foreign", "overlap",
      "readonly", "compile",  "unavailable", "unsupported", "memory",  "io",
      "lost",     "busy",     "state",       "singular",    "assert"};
  return names[status];
}
