// Circular lists whose links live inside their members, so that joining one cannot fail.
#ifndef GPU_BASE_LIST_H
#define GPU_BASE_LIST_H

#include <stdbool.h>
#include <stddef.h>

// A list's head, or a member's place in it. Alone, it points to itself.
typedef struct Link {
  struct Link *previous, *next;
} Link;

#define CONTAINER(pointer, Type, member) \
  ((Type *)(void *)((char *)(pointer)-offsetof(Type, member)))

static inline void list_init(Link *link) {
  link->previous = link->next = link;
}

static inline bool list_is_empty(const Link *list) {
  return list->next == list;
}

static inline void list_append(Link *list, Link *link) {
  link->previous = list->previous;
  link->next = list;
  list->previous->next = link;
  list->previous = link;
}

static inline void list_remove(Link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  list_init(link);
}

// Removes and gives the first member of a list that is not empty.
static inline Link *list_take_first(Link *list) {
  Link *first = list->next;
  list->next = first->next;
  first->next->previous = list;
  list_init(first);
  return first;
}

#endif
