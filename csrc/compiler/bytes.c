#include "compiler/bytes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void bytes_append(Bytes *bytes, const void *data, size_t size) {
  if (bytes->failed || size == 0) {
    return;
  }
  if (size > bytes->capacity - bytes->size) {
    size_t capacity = 2 * bytes->capacity + size;
    char *grown = realloc(bytes->data, capacity);
    if (!grown) {
      bytes->failed = true;
      return;
    }
    bytes->data = grown;
    bytes->capacity = capacity;
  }
  memcpy(bytes->data + bytes->size, data, size);
  bytes->size += size;
}

void bytes_print(Bytes *bytes, const char *format, ...) {
  char text[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  bytes_append(bytes, text, strlen(text));
}

Status bytes_status(const Bytes *bytes) {
  return bytes->failed ? out_of_host_memory() : OK;
}

void bytes_free(Bytes *bytes) {
  free(bytes->data);
  *bytes = (Bytes){0};
}
