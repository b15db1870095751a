#include "runtime/label.h"

#include <stdlib.h>
#include <string.h>

static const char *append(char **end, const char *text) {
  size_t bytes = strlen(text) + 1;
  const char *copy = memcpy(*end, text, bytes);
  *end += bytes;
  return copy;
}

Label *label_new(const char *name, const char *identity, const char *const *parameters,
                 uint32_t count) {
  size_t head = sizeof(Label) + count * sizeof(char *);
  size_t bytes = head + strlen(name) + strlen(identity) + 2;
  for (uint32_t place = 0; place < count; place++) {
    bytes += strlen(parameters[place]) + 1;
  }
  Label *label = malloc(bytes);
  if (!label) {
    return NULL;
  }
  char *end = (char *)label + head;
  label->references = 1;
  label->parameter_count = count;
  label->name = append(&end, name);
  label->identity = append(&end, identity);
  for (uint32_t place = 0; place < count; place++) {
    label->parameters[place] = append(&end, parameters[place]);
  }
  return label;
}

Label *label_retain(Label *label) {
  if (label) {
    label->references++;
  }
  return label;
}

void label_release(Label *label) {
  if (label && --label->references == 0) {
    free(label);
  }
}
