// The calls that take the objects of a backend, and compiling for one.
#include "runtime/delegate.h"

#include "lua/collector.h"
#include "lua/kernel.h"
#include "lua/open.h"
#include "runtime/provider.h"

static int core_compiler_of(lua_State *L) {
  check_context(L, 1);
  push_anchor(L, 1, ANCHOR_DATA);
  lua_getfield(L, -1, "compiler");
  return 1;
}

// Gives a refusal by the backend's compiler as text, for the provider to put in its own words.
static int push_refusal(lua_State *L, Status status) {
  if (status != ERROR_COMPILE) {
    demand(L, status);
    return 0;
  }
  char message[MESSAGE_BYTES];
  snprintf(message, sizeof message, "%s", status_message());
  lua_pushstring(L, message);
  return 1;
}

static int core_check_code(lua_State *L) {
  size_t bytes;
  const char *code = luaL_checklstring(L, 2, &bytes);
  Context *context = check_context(L, 1);
  luaL_argcheck(L, context->provider->only_spi, 1, "not a backend's");
  return push_refusal(L, delegate_check_code(context, code, bytes));
}

static int core_add_code(lua_State *L) {
  size_t bytes;
  const char *code = luaL_checklstring(L, 2, &bytes);
  Kernel *kernel = check_kernel(L, 1, "self", NULL);
  luaL_argcheck(L, kernel->object.context->provider->only_spi && !kernel->delegated, 1,
                "not a new kernel");
  return push_refusal(L, delegate_compile(kernel, code, bytes));
}

// Gives functions of the table on top the third upvalue that live_object looks for.
static void admit(lua_State *L, const char *const *names) {
  for (; *names; names++) {
    lua_getfield(L, -1, *names);
    lua_CFunction function = lua_tocfunction(L, -1);
    lua_pushvalue(L, lua_upvalueindex(1));
    if (!lua_getupvalue(L, -2, 2)) {
      lua_pushnil(L);
    }
    lua_pushboolean(L, true);
    lua_pushcclosure(L, function, 3);
    lua_setfield(L, -3, *names);
    lua_pop(L, 1);
  }
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static void admit_in(lua_State *L, int reference, const char *const *names) {
  push_reference(L, reference);
  admit(L, names);
  lua_pop(L, 1);
}

void open_delegates(lua_State *L) {
  static const luaL_Reg functions[] = {{"compilerOf", core_compiler_of},
                                       {"checkCode", core_check_code},
                                       {"addCode", core_add_code},
                                       {NULL, NULL}};
  const State *state = state_of(L);
  set_functions(L, functions);
  admit(L, NAMES("compilerOf", "checkCode", "addCode", "newKernel"));
  admit_in(L, state->methods[KIND_CONTEXT],
           NAMES("driver", "buffer", "tensor", "upload", "download", "enqueueDownload",
                 "readDownloaded", "synchronize", "bindKernel"));
  admit_in(L, state->methods[KIND_BUFFER],
           NAMES("dimensions", "strides", "layout", "isDense", "isInjective", "subview", "view"));
  admit_in(L, state->methods[KIND_BINDING],
           NAMES("setRead", "setWrite", "dispatchWords", "dispatchPacked"));
  admit_in(L, state->metatables[KIND_CONTEXT], NAMES("__detail"));
  admit_in(L, state->metatables[KIND_BUFFER], NAMES("__detail"));
}
