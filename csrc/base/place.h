// A line of a kernel's text, in the upper half of a word. A shader adds what went wrong there as
// the lower half, so that noting both takes one instruction. The top bit is clear, and 0 is
// unknown.
#ifndef GPU_BASE_PLACE_H
#define GPU_BASE_PLACE_H

#include <stdint.h>

typedef enum Text { TEXT_UNKNOWN, TEXT_BODY, TEXT_HEADER, TEXT_INCLUDED } Text;

enum { PLACE_DETAIL = 0xffff, PLACE_MAX_LINE = 0x1fff };

static inline uint32_t place_of(Text text, uint32_t line) {
  return line <= PLACE_MAX_LINE ? (uint32_t)text << 29 | line << 16 : 0;
}

static inline Text place_text(uint32_t place) {
  return place >> 31 ? TEXT_UNKNOWN : (Text)(place >> 29);
}

static inline uint32_t place_line(uint32_t place) {
  return place >> 16 & PLACE_MAX_LINE;
}

#endif
