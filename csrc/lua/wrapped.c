#include "lua/wrapped.h"

#include "lua/error.h"

// Null if the context has no imports, or none that a device still works on.
static Context *importer_at(Link *link) {
  Context *context = CONTAINER(link, Context, object.by_age);
  return context->allocator.imports && object_check(&context->object, "") == OK ? context : NULL;
}

bool await_wrapped(lua_State *L, const HostUse *use, uint64_t nanoseconds) {
  Link *contexts = &state_of(L)->contexts;
  bool done = true;
  for (Link *link = contexts->next; link != contexts && done; link = link->next) {
    Context *context = importer_at(link);
    demand(L, context ? host_await(context, use, nanoseconds, &done) : OK);
  }
  return done;
}

void share_wrapped(lua_State *L, Buffer *buffer) {
  Link *contexts = &state_of(L)->contexts;
  for (Link *link = contexts->next; link != contexts; link = link->next) {
    Context *context = importer_at(link);
    if (context && context != buffer->object.context) {
      host_wrap_twice(context, buffer->view.block);
    }
  }
}
