#include "lua/files.h"

#include "os/file.h"

#include <lauxlib.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

static const char HANDLE[] = "gpu.File";

// Whatever a call holds while Lua may raise, so that the collector can give it back.
typedef struct Handle {
  File file;
  Folder *folder;
  char *text;
} Handle;

static void handle_close(Handle *handle) {
  file_close(&handle->file);
  if (handle->folder) {
    folder_close(handle->folder);
  }
  free(handle->text);
  *handle = (Handle){0};
}

static Handle *push_handle(lua_State *L) {
  Handle *handle = lua_newuserdata(L, sizeof *handle);
  *handle = (Handle){0};
  luaL_getmetatable(L, HANDLE);
  lua_setmetatable(L, -2);
  return handle;
}

// A finalizer that runs while Lua allocates could change the message, so it is copied first.
static int push_failure(lua_State *L) {
  char message[MESSAGE_BYTES];
  snprintf(message, sizeof message, "%s", status_message());
  lua_pushnil(L);
  lua_pushstring(L, message);
  return 2;
}

static int push_status(lua_State *L, Status status) {
  lua_pushboolean(L, true);
  return status == OK ? 1 : push_failure(L);
}

// The system would stop at a NUL, and act on another file.
static const char *path_argument(lua_State *L) {
  size_t size = 0;
  const char *path = luaL_checklstring(L, 1, &size);
  if (strlen(path) != size) {
    status_explain("its path holds a NUL byte");
    return NULL;
  }
  return path;
}

static int hash(lua_State *L) {
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 1, &size);
  XXH128_hash_t sum = XXH3_128bits(bytes, size);
  char digits[33];
  snprintf(digits, sizeof digits, "%016" PRIx64 "%016" PRIx64, sum.high64, sum.low64);
  lua_pushstring(L, digits);
  return 1;
}

static int read_file(lua_State *L) {
  const char *path = path_argument(L);
  lua_Number limit = luaL_checknumber(L, 2);
  if (!path) {
    return push_failure(L);
  }
  Handle *handle = push_handle(L);
  FileInfo info = {0};
  Status status = file_open(&handle->file, path, &info);
  if (status == OK && ((lua_Number)info.bytes > limit || info.bytes > SIZE_MAX / 2)) {
    status =
        fail(ERROR_IO, "it has %" PRIu64 " bytes, more than the limit of %.0f", info.bytes, limit);
  }
  if (status == OK) {
    handle->text = malloc(info.bytes + 1);
    status =
        handle->text ? file_read(&handle->file, handle->text, info.bytes) : out_of_host_memory();
  }
  if (status == OK) {
    lua_pushlstring(L, handle->text, info.bytes);
  }
  handle_close(handle);
  return status == OK ? 1 : push_failure(L);
}

static int inspect_file(lua_State *L) {
  const char *path = path_argument(L);
  FileInfo info;
  if (!path || file_inspect(path, &info) != OK) {
    return push_failure(L);
  }
  lua_pushnumber(L, (lua_Number)info.bytes);
  lua_pushnumber(L, (lua_Number)info.modified);
  return 2;
}

static int resolve_path(lua_State *L) {
  const char *path = path_argument(L);
  Handle *handle = push_handle(L);
  handle->text = path ? file_resolve(path) : NULL;
  lua_pushstring(L, handle->text);
  handle_close(handle);
  return 1;
}

static int list_folder(lua_State *L) {
  const char *path = path_argument(L);
  if (!path) {
    return push_failure(L);
  }
  Handle *handle = push_handle(L);
  if (folder_open(path, &handle->folder) != OK) {
    return push_failure(L);
  }
  lua_newtable(L);
  int count = 0;
  for (const char *name = folder_next(handle->folder); name; name = folder_next(handle->folder)) {
    lua_pushstring(L, name);
    lua_rawseti(L, -2, ++count);
  }
  handle_close(handle);
  return 1;
}

static int act_on_path(lua_State *L, Status (*action)(const char *)) {
  const char *path = path_argument(L);
  return push_status(L, path ? action(path) : ERROR_IO);
}

static int make_folder(lua_State *L) {
  return act_on_path(L, folder_make);
}

static int remove_file(lua_State *L) {
  return act_on_path(L, file_remove);
}

static int touch_file(lua_State *L) {
  return act_on_path(L, file_touch);
}

static int begin_file(lua_State *L) {
  const char *path = path_argument(L);
  if (!path) {
    return push_failure(L);
  }
  Handle *handle = push_handle(L);
  if (file_begin(&handle->file, path) != OK) {
    handle_close(handle);
    return push_failure(L);
  }
  return 1;
}

static Status check_open(const Handle *handle) {
  return handle->file.stream ? OK : fail(ERROR_IO, "it is closed");
}

static int draft_write(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, HANDLE);
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 2, &size);
  Status status = check_open(handle);
  return push_status(L, status == OK ? file_write(&handle->file, bytes, size) : status);
}

static int draft_commit(lua_State *L) {
  Handle *handle = luaL_checkudata(L, 1, HANDLE);
  Status status = check_open(handle);
  status = status == OK ? file_commit(&handle->file) : status;
  handle_close(handle);
  return push_status(L, status);
}

static int draft_close(lua_State *L) {
  handle_close(luaL_checkudata(L, 1, HANDLE));
  return 0;
}

static void add_functions(lua_State *L, const luaL_Reg *functions) {
  for (; functions->name; functions++) {
    lua_pushcfunction(L, functions->func);
    lua_setfield(L, -2, functions->name);
  }
}

void open_files(lua_State *L) {
  static const luaL_Reg methods[] = {{"write", draft_write},
                                     {"commit", draft_commit},
                                     {"close", draft_close},
                                     {"__gc", draft_close},
                                     {NULL, NULL}};
  static const luaL_Reg functions[] = {{"hash", hash},
                                       {"readFile", read_file},
                                       {"inspectFile", inspect_file},
                                       {"resolvePath", resolve_path},
                                       {"listFolder", list_folder},
                                       {"makeFolder", make_folder},
                                       {"removeFile", remove_file},
                                       {"touchFile", touch_file},
                                       {"beginFile", begin_file},
                                       {NULL, NULL}};
  luaL_newmetatable(L, HANDLE);
  add_functions(L, methods);
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
  add_functions(L, functions);
}
