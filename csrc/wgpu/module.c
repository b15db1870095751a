// The entry of the module gpu.wgpu, which is a light userdata: the backend for `core.openBackend`.
#include <lua.h>

#include "os/module.h"
#include "wgpu/memory.h"
#include "wgpu/program.h"
#include "wgpu/trial.h"

static const Backend BACKEND = {.name = "wgpu",
                                .message = status_message,
                                .list = adapters_list,
                                .open = adapter_open,
                                .close = device_free,
                                .synchronize = device_synchronize,
                                .allocate = storage_allocate,
                                .free_memory = storage_free,
                                .write = storage_write,
                                .read = storage_read,
                                .stage = storage_stage,
                                .fetch = storage_fetch,
                                .compile = trial_compile,
                                .free_program = wgsl_free,
                                .dispatch = wgsl_dispatch};

EXPORT int luaopen_gpu_wgpu(lua_State *L);

int luaopen_gpu_wgpu(lua_State *L) {
  lua_pushlightuserdata(L, (void *)&BACKEND);
  return 1;
}
