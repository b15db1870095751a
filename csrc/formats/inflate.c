// Inflating a little at a time, and CRC-32, by zlib.
#include "formats/open.h"

#include <limits.h>

#define ZLIB_CONST
#include <zlib.h>

static const char INFLATER[] = "gpu.formats.Inflater";

enum { OUTPUT_BYTES = 64 * 1024 };

typedef struct Inflater {
  z_stream stream;
  unsigned char output[OUTPUT_BYTES];
} Inflater;

static int inflater_collect(lua_State *L) {
  Inflater *inflater = luaL_checkudata(L, 1, INFLATER);
  inflateEnd(&inflater->stream);
  return 0;
}

static int new_inflater(lua_State *L) {
  Inflater *inflater = push_owner(L, INFLATER, sizeof *inflater);
  // Negative bits ask for a bare stream, with none of zlib's own header.
  int result = inflateInit2(&inflater->stream, -MAX_WBITS);
  return result == Z_OK ? 1 : push_cause(L, zError(result));
}

static int inflate_some(lua_State *L) {
  Inflater *inflater = luaL_checkudata(L, 1, INFLATER);
  size_t size = 0;
  const char *input = luaL_checklstring(L, 2, &size);
  lua_Number used = luaL_checknumber(L, 3);
  lua_Number most = luaL_checknumber(L, 4);
  luaL_argcheck(L, size <= UINT_MAX && used >= 0 && used <= (lua_Number)size, 3, "out of range");
  luaL_argcheck(L, most >= 1, 4, "out of range");
  z_stream *stream = &inflater->stream;
  stream->next_in = (const unsigned char *)input + (size_t)used;
  stream->avail_in = (uInt)(size - (size_t)used);
  stream->next_out = inflater->output;
  stream->avail_out = most < OUTPUT_BYTES ? (uInt)most : OUTPUT_BYTES;
  int result = inflate(stream, Z_NO_FLUSH);
  if (result != Z_OK && result != Z_STREAM_END) {
    const char *cause = result == Z_BUF_ERROR ? "it ends early" : zError(result);
    return push_cause(L, stream->msg ? stream->msg : cause);
  }
  lua_pushlstring(L, (const char *)inflater->output, stream->next_out - inflater->output);
  lua_pushnumber(L, (lua_Number)(size - stream->avail_in));
  lua_pushboolean(L, result == Z_STREAM_END);
  return 3;
}

static int extend_crc(lua_State *L) {
  lua_Number crc = luaL_checknumber(L, 1);
  size_t size = 0;
  const char *bytes = luaL_checklstring(L, 2, &size);
  luaL_argcheck(L, crc >= 0 && crc <= 0xffffffffU, 1, "out of range");
  lua_pushnumber(L, (lua_Number)crc32_z((uLong)crc, (const unsigned char *)bytes, size));
  return 1;
}

void open_inflate(lua_State *L) {
  add_owners(L, INFLATER, inflater_collect);
  add_function(L, "newInflater", new_inflater);
  add_function(L, "inflate", inflate_some);
  add_function(L, "crc32", extend_crc);
}
