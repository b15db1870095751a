// What the Lua layer asks of the layouts of several views at once, to plan a launch and to find
// that plan again.
#include "base/arithmetic.h"
#include "lua/arguments.h"
#include "lua/handle.h"
#include "lua/open.h"
#include "runtime/kernel.h"

enum { MAX_VIEWS = MAX_PARAMETERS + 1, VECTOR_BYTES = 16, MAX_NUMBER_BYTES = 10 };

// A common shape, whose rank may be 0, and how each view steps along it.
typedef struct Stepping {
  Shape shape;
  uint32_t count;
  uint64_t strides[MAX_VIEWS][MAX_RANK];
} Stepping;

static int push_stepping(lua_State *L, const Stepping *stepping) {
  push_axes(L, shape_axes(&stepping->shape));
  lua_createtable(L, (int)stepping->count, 0);
  for (uint32_t view = 0; view < stepping->count; view++) {
    Axes strides = {.rank = stepping->shape.rank};
    for (int axis = 0; axis < strides.rank; axis++) {
      strides.at[axis] = (int64_t)stepping->strides[view][axis];
    }
    push_axes(L, strides);
    lua_rawseti(L, -2, (int)view + 1);
  }
  return 2;
}

static int list_length(lua_State *L, int index, size_t most) {
  luaL_argcheck(L, lua_istable(L, index) && lua_rawlen(L, index) <= most, index, "no short list");
  return (int)lua_rawlen(L, index);
}

static uint64_t list_item(lua_State *L, int index, uint64_t place) {
  lua_rawgeti(L, index, (int)least(place, MAX_RANK + 1));
  uint64_t item = check_size(L, -1, "an item");
  lua_pop(L, 1);
  return item;
}

static int core_broadcast(lua_State *L) {
  uint32_t count = (uint32_t)list_length(L, 1, MAX_VIEWS);
  Stepping stepping = {.count = count};
  uint64_t omitted = check_size(L, 2, "the axes to leave out");
  Layout layouts[MAX_VIEWS];
  for (uint32_t view = 0; view < count; view++) {
    lua_rawgeti(L, 1, (int)view + 1);
    layouts[view] = peek_buffer(L, lua_gettop(L), "an operand", NULL)->view.layout;
    lua_pop(L, 1);
    Shape *own = &layouts[view].shape;
    own->rank -= (int)least(omitted, (uint64_t)own->rank);
    if (!shape_broadcast(&stepping.shape, own)) {
      return 0;
    }
  }
  Axes lengths = shape_axes(&stepping.shape);
  demand(L, shape_from_axes(&lengths, &stepping.shape));
  for (uint32_t view = 0; view < count; view++) {
    const Layout *layout = &layouts[view];
    strides_broadcast(layout, layout->shape.rank, stepping.shape.rank, 1, stepping.strides[view]);
  }
  return push_stepping(L, &stepping);
}

static int core_merge_axes(lua_State *L) {
  enum { SHAPE = 1, STRIDES, AXES, OWN_STRIDES };
  lua_settop(L, AXES);
  list_length(L, SHAPE, MAX_RANK);
  Stepping stepping = {.shape.rank = list_length(L, AXES, MAX_RANK),
                       .count = (uint32_t)list_length(L, STRIDES, MAX_VIEWS)};
  uint64_t axes[MAX_RANK];
  for (int axis = 0; axis < stepping.shape.rank; axis++) {
    axes[axis] = list_item(L, AXES, (uint64_t)axis + 1);
    stepping.shape.dims[axis] = (uint32_t)list_item(L, SHAPE, axes[axis]);
  }
  uint64_t *strides[MAX_VIEWS];
  for (uint32_t view = 0; view < stepping.count; view++) {
    lua_rawgeti(L, STRIDES, (int)view + 1);
    list_length(L, OWN_STRIDES, MAX_RANK);
    strides[view] = stepping.strides[view];
    for (int axis = 0; axis < stepping.shape.rank; axis++) {
      strides[view][axis] = list_item(L, OWN_STRIDES, axes[axis]);
    }
    lua_pop(L, 1);
  }
  shape_merge_axes(&stepping.shape, strides, stepping.count);
  return push_stepping(L, &stepping);
}

// Seven bits a byte (LEB128) keep most keys within the 40 bytes up to which every Lua interns a
// string, and so finds it again without allocating.
static char *put_number(char *end, uint64_t number) {
  for (; number >= 0x80; number >>= 7) {
    *end++ = (char)(number | 0x80);
  }
  *end++ = (char)number;
  return end;
}

static int core_layout_key(lua_State *L) {
  char key[MAX_VIEWS * (3 + 2 * MAX_RANK) * MAX_NUMBER_BYTES];
  char *end = key;
  int count = lua_gettop(L);
  luaL_argcheck(L, count <= MAX_VIEWS, MAX_VIEWS + 1, "too many views");
  for (int index = 1; index <= count; index++) {
    const Handle *handle = to_handle(L, index, KIND_BUFFER);
    if (!handle) {
      *end++ = 0;
      continue;
    }
    const Buffer *buffer = CONTAINER(live_object(L, handle, "an operand", NULL), Buffer, object);
    const Layout *layout = &buffer->view.layout;
    end = put_number(end, (uint64_t)layout->shape.rank << 2 | (uint64_t)buffer->dense << 1 |
                              buffer_is_counted(buffer));
    end = put_number(end, buffer->view.type->id);
    end = put_number(end,
                     alignment_of(buffer->recipe ? 0 : view_address(&buffer->view), VECTOR_BYTES));
    for (int axis = 0; axis < layout->shape.rank; axis++) {
      end = put_number(end, layout->shape.dims[axis]);
      end = buffer->dense ? end : put_number(end, layout->strides[axis]);
    }
  }
  lua_pushlstring(L, key, (size_t)(end - key));
  return 1;
}

void open_shapes(lua_State *L) {
  static const luaL_Reg functions[] = {{"broadcast", core_broadcast},
                                       {"mergeAxes", core_merge_axes},
                                       {"layoutKey", core_layout_key},
                                       {NULL, NULL}};
  set_functions(L, functions);
}
