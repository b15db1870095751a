#include "runtime/object.h"

#include <stdlib.h>

#include "os/process.h"
#include "runtime/context.h"

#define EVERY_SCOPE UINT64_MAX

void borrow_begin(Borrow *borrow, Object *borrower, Object *owner) {
  borrow->owner = owner;
  borrow->borrower = borrower;
  list_append(&owner->borrowers, &borrow->link);
  owner->borrower_count += !borrow->hidden;
}

void borrow_end(Borrow *borrow) {
  if (borrow->owner) {
    list_remove(&borrow->link);
    borrow->owner->borrower_count -= !borrow->hidden;
    borrow->owner = NULL;
  }
}

void object_open(Object *object, const Class *class, Object *owner) {
  // Clearing the whole struct would compile to a string instruction that takes longer than these.
  object->class = class;
  object->context = NULL;
  object->closed = object->closed_by_scope = false;
  object->references = 1;
  object->borrower_count = object->other_count = 0;
  object->owner = (Borrow){0};
  object->others = NULL;
  object->serial = object->spared_by = 0;
  object->ended_by = NULL;
  object->closing_for = NULL;
  list_init(&object->borrowers);
  list_init(&object->by_age);
  if (owner) {
    object->context = owner->context;
    object->serial = ++object->context->serial;
    list_append(&object->context->objects, &object->by_age);
    borrow_begin(&object->owner, object, owner);
  }
}

static bool is_inherited(const Context *context) {
  return context->generation != process_generation();
}

// Closes the borrowers depth first. Views can be nested deeply enough to overflow the C stack, so
// this does not recurse: each object's `closing_for` points back to the owner to go on with.
void object_close(Object *object) {
  if (object->closed) {
    return;
  }
  // After a fork the driver's state is the parent's, so it is left as it is.
  bool ends = !is_inherited(object->context);
  const char *cause = object->class->noun;
  object->closed = true;
  while (object) {
    if (!list_is_empty(&object->borrowers)) {
      Borrow *borrow = CONTAINER(object->borrowers.previous, Borrow, link);
      Object *borrower = borrow->borrower;
      borrow_end(borrow);
      if (!borrow->outlives && !borrower->closed) {
        borrower->closed = true;
        borrower->closed_by_scope = object->closed_by_scope;
        borrower->ended_by = cause;
        borrower->closing_for = object;
        object = borrower;
      }
      continue;
    }
    borrow_end(&object->owner);
    for (uint32_t place = 0; place < object->other_count; place++) {
      borrow_end(&object->others[place]);
    }
    list_remove(&object->by_age);
    if (ends) {
      object->class->end(object);
    }
    object = object->closing_for;
  }
}

void object_finalize(Object *object) {
  if (!object->closed) {
    Context *context = object->context;
    context->muted = context->borrowed;
    object_close(object);
    context->muted = false;
  }
}

Status object_check(const Object *object, const char *name) {
  if (object->closed_by_scope) {
    return fail(ERROR_CLOSED,
                "%s is a %s that a scope closed; to keep it, return it from the scope's function, "
                "and not inside a table",
                name, object->class->noun);
  }
  if (object->closed && object->ended_by) {
    return fail(ERROR_CLOSED, "%s is a %s whose owner, a %s, was closed", name, object->class->noun,
                object->ended_by);
  }
  if (object->closed) {
    return fail(ERROR_CLOSED, "%s is a closed %s", name, object->class->noun);
  }
  if (is_inherited(object->context)) {
    return fail(ERROR_STATE, "%s was inherited through a fork; open a new context in this process",
                name);
  }
  return context_check_device(object->context);
}

Status object_check_context(const Object *object, const char *name, const Context *context) {
  if (object->context != context) {
    return fail(ERROR_FOREIGN, "%s is a %s of another context", name, object->class->noun);
  }
  return OK;
}

void object_retain(Object *object) {
  object->references++;
}

void object_release(Object *object) {
  if (--object->references == 0) {
    free(object);
  }
}

void object_keep(Object *object) {
  if (object->owner.owner && object->owner.owner == &object->context->object) {
    borrow_end(&object->owner);
    object->owner.hidden = true;
    borrow_begin(&object->owner, object, &object->context->object);
  }
  scope_spare(EVERY_SCOPE, object);
}

uint64_t scope_begin(Context *context) {
  return ++context->serial;
}

static void spare_once(uint64_t scope, Object *object, Object **pending) {
  if (object && object->spared_by != scope && object->spared_by != EVERY_SCOPE) {
    object->spared_by = scope;
    object->next_spared = *pending;
    *pending = object;
  }
}

// Chains of owners and counters can be long enough to overflow the C stack, so this keeps a work
// list. An object that is older than the scope has an older owner, which needs no visit. Its other
// borrows do, since an old binding may hold a new buffer.
void scope_spare(uint64_t scope, Object *object) {
  Object *pending = NULL;
  spare_once(scope, object, &pending);
  while (pending) {
    object = pending;
    pending = object->next_spared;
    if (scope == EVERY_SCOPE || object->serial > scope) {
      spare_once(scope, object->owner.owner, &pending);
    }
    for (uint32_t place = 0; place < object->other_count; place++) {
      spare_once(scope, object->others[place].owner, &pending);
    }
  }
}

// Closing one object may end others, but never a spared one, whose owners are spared too.
void scope_end(Context *context, uint64_t scope, const Class *lasting) {
  Link *kept = &context->objects;
  while (kept->previous != &context->objects) {
    Object *object = CONTAINER(kept->previous, Object, by_age);
    if (object->serial < scope) {
      return;
    }
    if (object->spared_by == scope || object->spared_by == EVERY_SCOPE ||
        object->class == lasting) {
      kept = kept->previous;
    } else {
      object->closed_by_scope = true;
      object_close(object);
    }
  }
}
