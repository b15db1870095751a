// JSON as Lua tables, by json-c.
#include "formats/open.h"

#include <json.h>
#include <limits.h>

static const char DOCUMENT[] = "gpu.formats.Document";

typedef struct Document {
  json_tokener *tokener;
  json_object *root;
} Document;

static void document_close(Document *document) {
  json_object_put(document->root);
  if (document->tokener) {
    json_tokener_free(document->tokener);
  }
  *document = (Document){0};
}

static int document_collect(lua_State *L) {
  document_close(luaL_checkudata(L, 1, DOCUMENT));
  return 0;
}

// NOLINTNEXTLINE(misc-no-recursion): json-c refuses what nests more than 32 deep
static void push_json(lua_State *L, json_object *value) {
  luaL_checkstack(L, 3, "JSON");
  switch (json_object_get_type(value)) {
  case json_type_object: {
    lua_newtable(L);
    struct json_object_iterator end = json_object_iter_end(value);
    for (struct json_object_iterator member = json_object_iter_begin(value);
         !json_object_iter_equal(&member, &end); json_object_iter_next(&member)) {
      push_json(L, json_object_iter_peek_value(&member));
      lua_setfield(L, -2, json_object_iter_peek_name(&member));
    }
    break;
  }
  case json_type_array: {
    int length = (int)json_object_array_length(value);
    lua_createtable(L, length, 1);
    for (int place = 0; place < length; place++) {
      push_json(L, json_object_array_get_idx(value, place));
      lua_rawseti(L, -2, place + 1);
    }
    lua_pushboolean(L, 1);
    lua_rawseti(L, -2, 0);
    break;
  }
  case json_type_string:
    lua_pushlstring(L, json_object_get_string(value), json_object_get_string_len(value));
    break;
  case json_type_int:
  case json_type_double:
    lua_pushnumber(L, json_object_get_double(value));
    break;
  default:
    lua_pushboolean(L, json_object_get_boolean(value));
  }
}

static int decode_json(lua_State *L) {
  size_t size = 0;
  const char *text = luaL_checklstring(L, 1, &size);
  luaL_argcheck(L, size < INT_MAX, 1, "too long");
  Document *document = push_owner(L, DOCUMENT, sizeof *document);
  json_tokener *tokener = document->tokener = json_tokener_new();
  if (!tokener) {
    return push_cause(L, "the host is out of memory");
  }
  json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
  // The NUL after a Lua string tells json-c that no more text will come.
  document->root = json_tokener_parse_ex(tokener, text, (int)size + 1);
  enum json_tokener_error error = json_tokener_get_error(tokener);
  size_t end = json_tokener_get_parse_end(tokener);
  if (error == json_tokener_success && end >= size) {
    push_json(L, document->root);
    document_close(document);
    return 1;
  }
  document_close(document);
  error = error == json_tokener_success ? json_tokener_error_parse_unexpected : error;
  lua_pushnil(L);
  lua_pushfstring(L, "%s at byte %d", json_tokener_error_desc(error), (int)end);
  return 2;
}

void open_json(lua_State *L) {
  add_owners(L, DOCUMENT, document_collect);
  add_function(L, "decodeJson", decode_json);
}
