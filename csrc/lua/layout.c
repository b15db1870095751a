// Layouts, and the methods that a buffer has through its layout.
#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/method.h"
#include "lua/open.h"

typedef struct LayoutHandle {
  Handle handle;
  Layout layout;
} LayoutHandle;

static Layout *check_layout(lua_State *L, int index, const char *name) {
  return &((LayoutHandle *)check_handle(L, index, KIND_LAYOUT, name))->layout;
}

static int push_layout(lua_State *L, Layout layout) {
  ((LayoutHandle *)push_userdata(L, KIND_LAYOUT, sizeof(LayoutHandle)))->layout = layout;
  return 1;
}

static const Layout *own_layout(lua_State *L) {
  return to_handle(L, 1, KIND_LAYOUT) ? check_layout(L, 1, "self") : &peek_self(L)->view.layout;
}

// Gives a layout from a layout, and a view from a buffer.
static int derive(lua_State *L, const char *action, Status status, const Layout *layout) {
  if (to_handle(L, 1, KIND_LAYOUT)) {
    demand(L, status);
    return push_layout(L, *layout);
  }
  demand(L, buffer_check_uncounted(peek_self(L), action));
  demand(L, status);
  const Type *type = check_self(L)->view.type;
  Handle *handle = push_view_handle(L, 1);
  Buffer *view;
  PERSIST(L, buffer_view(check_self(L), type, layout, &view));
  handle->object = &view->object;
  return 1;
}

static int method_subview(lua_State *L) {
  const Layout *layout = own_layout(L);
  Axes origin;
  Shape shape;
  Layout result;
  check_axes(L, 2, "the origin", &origin);
  check_shape(L, 3, &shape);
  return derive(L, "subview", layout_subview(layout, &origin, &shape, &result), &result);
}

static int method_transpose(lua_State *L) {
  const Layout *layout = own_layout(L);
  bool ordered = !lua_isnoneornil(L, 2);
  Axes order;
  Layout result;
  if (ordered) {
    check_axes(L, 2, "the order", &order);
  }
  return derive(L, "transpose", layout_transpose(layout, ordered ? &order : NULL, &result),
                &result);
}

static int method_broadcast(lua_State *L) {
  const Layout *layout = own_layout(L);
  Shape shape;
  Layout result;
  check_shape(L, 2, &shape);
  return derive(L, "broadcast", layout_broadcast(layout, &shape, &result), &result);
}

static int method_reshape(lua_State *L) {
  const Layout *layout = own_layout(L);
  Axes shape;
  Layout result;
  check_axes(L, 2, "the shape", &shape);
  return derive(L, "reshape", layout_reshape(layout, &shape, &result), &result);
}

static int method_at(lua_State *L) {
  const Layout *layout = own_layout(L);
  int64_t axis = check_integer(L, 2, "the axis");
  int64_t index = check_integer(L, 3, "the index");
  Layout result;
  return derive(L, "at", layout_at(layout, axis, index, &result), &result);
}

static int method_view(lua_State *L) {
  check_self(L);
  return derive(L, "view", OK, check_layout(L, 2, "the layout"));
}

static int method_as_strided(lua_State *L) {
  const Layout *layout = check_layout(L, 1, "self");
  Shape shape;
  Axes strides;
  Layout result;
  check_shape(L, 2, &shape);
  check_axes(L, 3, "the strides", &strides);
  int64_t offset = lua_isnoneornil(L, 4) ? 0 : check_integer(L, 4, "the offset");
  return derive(L, "asStrided", layout_as_strided(layout, &shape, &strides, offset, &result),
                &result);
}

static int method_slice(lua_State *L) {
  const Layout *layout = own_layout(L);
  int64_t axis = check_integer(L, 2, "the axis");
  int64_t first = check_integer(L, 3, "first");
  int64_t count = lua_isnoneornil(L, 4) ? -1 : (int64_t)check_size(L, 4, "count");
  int64_t step = lua_isnoneornil(L, 5) ? 1 : check_integer(L, 5, "the step");
  if (to_handle(L, 1, KIND_LAYOUT)) {
    Layout result;
    return derive(L, "slice", layout_slice(layout, axis, first, count, step, &result), &result);
  }
  Handle *handle = push_view_handle(L, 1);
  Buffer *view;
  PERSIST(L, buffer_slice(check_self(L), axis, first, count, step, &view));
  handle->object = &view->object;
  return 1;
}

static int method_layout(lua_State *L) {
  return push_layout(L, *own_layout(L));
}

static int method_dimensions(lua_State *L) {
  push_axes(L, shape_axes(&own_layout(L)->shape));
  return 1;
}

static Axes strides_of(const Layout *layout) {
  Axes strides = {.rank = layout->shape.rank};
  for (int axis = 0; axis < strides.rank; axis++) {
    strides.at[axis] = (int64_t)layout->strides[axis];
  }
  return strides;
}

static int method_strides(lua_State *L) {
  push_axes(L, strides_of(own_layout(L)));
  return 1;
}

static int method_offset(lua_State *L) {
  push_count(L, own_layout(L)->offset);
  return 1;
}

static int method_extent(lua_State *L) {
  push_count(L, layout_extent(own_layout(L)));
  return 1;
}

static int method_is_dense(lua_State *L) {
  lua_pushboolean(L, layout_is_dense(own_layout(L)));
  return 1;
}

static int method_is_injective(lua_State *L) {
  lua_pushboolean(L, layout_is_injective(own_layout(L)));
  return 1;
}

static int field_count(lua_State *L) {
  push_count(L, own_layout(L)->count);
  return 1;
}

static int layout_to_string(lua_State *L) {
  const Layout *layout = own_layout(L);
  Axes strides = strides_of(layout);
  char text[2 * sizeof(AxesText) + 64];
  snprintf(text, sizeof text, "gpu.Layout(shape %s, strides %s, offset %" PRIu64 ")",
           shape_text(&layout->shape).text, axes_text(&strides).text, layout->offset);
  lua_pushstring(L, text);
  return 1;
}

static int layout_module_new(lua_State *L) {
  bool strided = !lua_isnoneornil(L, 2);
  Shape shape;
  Axes strides;
  Layout layout;
  check_shape(L, 1, &shape);
  if (strided) {
    check_axes(L, 2, "the strides", &strides);
  }
  int64_t offset = lua_isnoneornil(L, 3) ? 0 : check_integer(L, 3, "the offset");
  demand(L, layout_new(&shape, strided ? &strides : NULL, offset, &layout));
  return push_layout(L, layout);
}

void open_layouts(lua_State *L) {
  static const Method shared[] = {{"dimensions", method_dimensions, 1},
                                  {"strides", method_strides, 1},
                                  {"isDense", method_is_dense, 1},
                                  {"isInjective", method_is_injective, 1},
                                  {"subview", method_subview, 3},
                                  {"transpose", method_transpose, 2 | ENDS_IN_LIST},
                                  {"broadcast", method_broadcast, 2 | ENDS_IN_LIST},
                                  {"reshape", method_reshape, 2 | ENDS_IN_LIST},
                                  {"slice", method_slice, 5},
                                  {0}};
  static const Method of_layouts[] = {{"offset", method_offset, 1},
                                      {"extent", method_extent, 1},
                                      {"asStrided", method_as_strided, 4},
                                      {0}};
  static const Method of_buffers[] = {
      {"layout", method_layout, 1}, {"view", method_view, 2}, {"at", method_at, 3}, {0}};
  static const luaL_Reg count[] = {{"count", field_count}, {NULL, NULL}};
  static const luaL_Reg shape[] = {{"shape", method_dimensions}, {NULL, NULL}};
  static const luaL_Reg metamethods[] = {{"__tostring", layout_to_string}, {NULL, NULL}};
  static const Method module[] = {{"new", layout_module_new, 3}, {0}};
  const State *state = state_of(L);
  register_methods(L, KIND_LAYOUT, shared);
  register_methods(L, KIND_LAYOUT, of_layouts);
  register_functions(L, state->fields[KIND_LAYOUT], count);
  register_functions(L, state->metatables[KIND_LAYOUT], metamethods);
  register_methods(L, KIND_BUFFER, shared);
  register_methods(L, KIND_BUFFER, of_buffers);
  register_functions(L, state->fields[KIND_BUFFER], count);
  register_functions(L, state->fields[KIND_BUFFER], shape);
  lua_newtable(L);
  set_methods(L, module);
  lua_setfield(L, -2, "layout");
}
