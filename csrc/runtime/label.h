// A kernel's names, which faults and cost records need after it has closed.
#ifndef GPU_RUNTIME_LABEL_H
#define GPU_RUNTIME_LABEL_H

#include <stdint.h>

typedef struct Label {
  uint32_t references, parameter_count;
  const char *name;
  const char *identity; // the JSON members that name it in a cost record
  const char *parameters[];
} Label;

// Copies all of the text. Null if the host is out of memory.
Label *label_new(const char *name, const char *identity, const char *const *parameters,
                 uint32_t count);
// Both take null.
Label *label_retain(Label *label);
void label_release(Label *label);

#endif
