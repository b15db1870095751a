// Calling a kernel: from Lua's arguments to one launch.
#include "base/arithmetic.h"
#include "lua/arguments.h"
#include "lua/collector.h"
#include "lua/data.h"
#include "lua/kernel.h"
#include "lua/method.h"
#include "lua/open.h"
#include "lua/sampling.h"
#include "lua/settle.h"
#include "lua/types.h"
#include "lua/values.h"
#include "runtime/launch.h"

enum { VALUE_BYTES = 1024, LETTERS = 'Z' - 'A' + 1, SPARE_SLOTS = 16 };

// One call of a kernel. The argument of parameter k is at index `first + k` of the Lua stack. The
// struct is never zeroed, since that would take longer than the launch, so each field is set before
// it is read.
typedef struct Call {
  const KernelHandle *kernel;
  const Signature *signature;
  int first;
  uint32_t given;           // by position, all before this are needed
  uint64_t absent, outputs; // a bit for each parameter; the outputs are those to be made
  uint64_t defaulted;       // likewise, the optional ones that were left out
  bool counted;
  const Handle *indirect;
  Handle *buffers[MAX_PARAMETERS], *counters[MAX_PARAMETERS];
  size_t value_bytes;
  _Alignas(8) uint8_t values[VALUE_BYTES];
  Launch launch;
} Call;

static bool takes_names(lua_State *L, const Call *call, int count) {
  const Signature *signature = call->signature;
  if (count != 1 || signature->library || !lua_istable(L, call->first)) {
    return false;
  }
  const Parameter *parameter = signature->parameter_count > 0 ? signature->parameters : NULL;
  return signature->kind != KERNEL_BODY || !parameter || parameter->role != ROLE_VALUE ||
         !parameter->type || type_is_scalar(parameter->type);
}

// Pushes the values of a table of named arguments in the order of the parameters, as if they had
// been passed by position.
static void spread_names(lua_State *L, Call *call) {
  int table = call->first++;
  lua_settop(L, table + (int)call->signature->parameter_count);
  push_anchor(L, 1, ANCHOR_DATA);
  lua_getfield(L, -1, "names");
  int names = lua_gettop(L);
  for (lua_pushnil(L); lua_next(L, table);) {
    lua_pushvalue(L, -2);
    lua_rawget(L, names);
    int place = (int)lua_tointeger(L, -1);
    if (place == 0) {
      raise_status(L, fail(ERROR_ARGUMENT, "kernel '%s' has no parameter %s", call->kernel->name,
                           describe(L, -3).text));
    }
    if (!lua_isnil(L, table + place)) {
      raise_status(L, fail(ERROR_ARGUMENT, "kernel '%s' got '%s' by two of its names",
                           call->kernel->name, call->signature->parameters[place - 1].name));
    }
    lua_pop(L, 1);
    lua_replace(L, table + place);
  }
  lua_pop(L, 2);
}

static void place_arguments(lua_State *L, Call *call) {
  const Signature *signature = call->signature;
  int count = drop_trailing_nils(L, call->first - 1) - call->first + 1;
  luaL_checkstack(L, 3 * (int)signature->parameter_count + SPARE_SLOTS, NULL);
  call->given = 0;
  if (takes_names(L, call, count)) {
    spread_names(L, call);
    return;
  }
  if (signature->kind == KERNEL_SHADER && !signature->library && count > 0) {
    raise_status(L, fail(ERROR_ARGUMENT, "the shader '%s' takes its arguments as one table by name",
                         call->kernel->name));
  }
  if (count > (int)signature->parameter_count) {
    raise_status(L, fail(ERROR_ARGUMENT, "kernel '%s' takes %" PRIu32 " arguments, got %d",
                         call->kernel->name, signature->parameter_count, count));
  }
  call->given = (uint32_t)(count > 0 ? count : 0);
  lua_settop(L, call->first + (int)signature->parameter_count - 1);
}

static void *take_value_bytes(lua_State *L, Call *call, size_t size) {
  if (call->value_bytes + size > VALUE_BYTES) {
    return push_scratch(L, size);
  }
  void *bytes = call->values + call->value_bytes;
  call->value_bytes += align_up(size, 8);
  return bytes;
}

static void take_value(lua_State *L, Call *call, uint32_t place, int given) {
  const Parameter *parameter = &call->signature->parameters[place];
  Argument *argument = &call->launch.arguments[place];
  int index = call->first + (int)place;
  if (parameter->role == ROLE_BLOCK) {
    argument->bytes = check_bytes(L, index, parameter->name, &argument->size);
    if (argument->size == SIZE_MAX) {
      refuse(L, index, parameter->name, "bytes of a known size, and so no pointer");
    }
    return;
  }
  if (parameter->role == ROLE_ADDRESS && (given == LUA_TNUMBER || given == TYPE_CDATA)) {
    argument->type = named_type(L, "u64");
  } else if (parameter->role != ROLE_VALUE &&
             (parameter->role != ROLE_ELEMENT || parameter->writes)) {
    refuse(L, index, parameter->name, "a Buffer");
  }
  // A shader's `bool` is a `uint` in its blocks.
  if (call->signature->kind == KERNEL_SHADER && given == LUA_TBOOLEAN &&
      argument->type->kind == TYPE_UNSIGNED && argument->type->size == 4) {
    lua_pushinteger(L, lua_toboolean(L, index));
    lua_replace(L, index);
  }
  void *bytes = take_value_bytes(L, call, argument->type->size);
  encode_value(L, index, argument->type, bytes, parameter->name);
  argument->bytes = bytes;
  argument->size = argument->type->size;
}

// The kernel's description keeps the string alive. An optional buffer has none.
static void take_default(lua_State *L, Argument *argument, uint32_t place) {
  push_anchor(L, 1, ANCHOR_DATA);
  lua_getfield(L, -1, "defaults");
  lua_rawgeti(L, -1, (int)place + 1);
  argument->bytes = lua_tolstring(L, -1, &argument->size);
  lua_pop(L, 3);
}

// A shader's block comes either whole, or as all of its members.
static void check_blocks(lua_State *L, const Call *call, uint64_t *excused) {
  const Parameter *parameters = call->signature->parameters;
  uint32_t count = call->signature->parameter_count;
  for (uint32_t block = 0; block < count; block++) {
    bool whole = !(call->absent >> block & 1);
    for (uint32_t place = block + 1;
         parameters[block].role == ROLE_BLOCK && place < count &&
         (parameters[place].role == ROLE_VALUE || parameters[place].role == ROLE_ADDRESS);
         place++) {
      if (whole && !(call->absent >> place & 1)) {
        raise_status(L, fail(ERROR_ARGUMENT, "'%s' is given whole, and its member '%s' too",
                             parameters[block].name, parameters[place].name));
      }
      *excused |= (uint64_t)1 << (whole ? place : block);
    }
  }
}

static void check_absent(lua_State *L, Call *call) {
  uint64_t excused = 0;
  if (!call->signature->library) {
    check_blocks(L, call, &excused);
  }
  for (uint32_t place = 0; place < call->signature->parameter_count; place++) {
    const Parameter *parameter = &call->signature->parameters[place];
    // The library's shaders take 0 for an address that they do not use. Argument blocks start as
    // zeros, so nothing needs to be encoded for it.
    bool may_be_null = signature_is_our_shader(call->signature) && parameter->role == ROLE_ADDRESS;
    if (!((call->absent & ~excused) >> place & 1) || may_be_null ||
        parameter->role == ROLE_SAMPLER) {
      continue;
    }
    if (parameter->optional) {
      call->defaulted |= (uint64_t)1 << place;
      continue;
    }
    if (parameter->role != ROLE_ELEMENT || parameter->reads || place < call->given) {
      raise_status(L, fail(ERROR_ARGUMENT, "kernel '%s' is missing its argument '%s'",
                           call->kernel->name, parameter->name));
    }
    call->outputs |= (uint64_t)1 << place;
  }
}

// Looks at the buffers before the values, because a type letter such as `T` takes the type of the
// first buffer that has it, and values are then encoded in that type.
static void read_arguments(lua_State *L, Call *call) {
  const Signature *signature = call->signature;
  const Type *letters[LETTERS];
  int given[MAX_PARAMETERS];
  uint32_t known = 0;
  uint32_t count = signature->parameter_count;
  call->absent = call->outputs = call->defaulted = call->value_bytes = call->counted = 0;
  for (uint32_t place = 0; place < count; place++) {
    const Parameter *parameter = &signature->parameters[place];
    int index = call->first + (int)place;
    bool only_bytes =
        parameter->role == ROLE_VALUE || (parameter->role == ROLE_BLOCK && parameter->block == 0);
    if (parameter_is_opaque(parameter)) {
      call->launch.samplings[place] = take_sampling(L, index, parameter);
    }
    given[place] = lua_type(L, index);
    Handle *handle = call->buffers[place] =
        only_bytes || given[place] != LUA_TUSERDATA ? NULL : to_handle(L, index, KIND_BUFFER);
    if (!handle) {
      call->absent |= (uint64_t)(given[place] == LUA_TNIL) << place;
    } else if (parameter->letter && !(known >> (parameter->letter - 'A') & 1)) {
      known |= 1U << (parameter->letter - 'A');
      letters[parameter->letter - 'A'] =
          CONTAINER(live_object(L, handle, parameter->name, NULL), Buffer, object)->view.type;
    }
  }
  if (call->absent) {
    check_absent(L, call);
  }
  for (uint32_t place = 0; place < count; place++) {
    const Parameter *parameter = &signature->parameters[place];
    if (parameter->letter && !(known >> (parameter->letter - 'A') & 1)) {
      raise_status(L, fail(ERROR_ARGUMENT, "no buffer gives the type %c of '%s'", parameter->letter,
                           parameter->name));
    }
    call->launch.arguments[place] =
        (Argument){.type = parameter->letter ? letters[parameter->letter - 'A'] : parameter->type};
    if (!call->buffers[place] && !(call->absent >> place & 1)) {
      take_value(L, call, place, given[place]);
    } else if (call->defaulted >> place & 1) {
      take_default(L, &call->launch.arguments[place], place);
    }
  }
}

static bool is_pending(lua_State *L, const Handle *handle) {
  if (!handle || !handle->object) {
    return false;
  }
  Buffer *buffer = CONTAINER(handle->object, Buffer, object);
  if (buffer->watched_by) {
    note_read(state_of(L), buffer);
  }
  return buffer->recipe != NULL;
}

static void settle_arguments(lua_State *L, const Call *call) {
  bool any = is_pending(L, call->indirect);
  for (uint32_t place = 0; place < call->signature->parameter_count; place++) {
    any |= is_pending(L, call->buffers[place]);
  }
  if (any) {
    settle_buffers(L, 2, call->first + (int)call->signature->parameter_count - 1);
  }
}

static bool has_counted_element(const Call *call) {
  for (uint32_t place = 0; place < call->signature->parameter_count; place++) {
    const Object *object = call->buffers[place] ? call->buffers[place]->object : NULL;
    if (object && call->signature->parameters[place].role == ROLE_ELEMENT &&
        buffer_is_counted(CONTAINER(object, Buffer, object))) {
      return true;
    }
  }
  return false;
}

// Each output's userdata takes its argument's place on the stack.
static void prepare_outputs(lua_State *L, Call *call) {
  collector_pace(L, &call->kernel->handle);
  call->counted = has_counted_element(call);
  for (uint32_t place = 0; place < call->signature->parameter_count; place++) {
    if (call->outputs >> place & 1) {
      call->buffers[place] = push_handle(L, KIND_BUFFER, 1);
      lua_replace(L, call->first + (int)place);
      if (call->counted) {
        call->counters[place] = push_handle(L, KIND_BUFFER, 1);
        anchor_counter(L, call->first + (int)place, lua_gettop(L));
      }
    }
  }
}

static Status run(lua_State *L, Call *call) {
  Launch *launch = &call->launch;
  Object *kernel = live_object(L, &call->kernel->handle, "self", NULL);
  launch->kernel = CONTAINER(kernel, Kernel, object);
  if (call->indirect) {
    launch->indirect =
        CONTAINER(live_object(L, call->indirect, "the groups", kernel->context), Buffer, object);
  }
  for (uint32_t place = 0; place < call->signature->parameter_count; place++) {
    if (call->buffers[place] && !(call->outputs >> place & 1)) {
      const char *name = call->signature->parameters[place].name;
      launch->arguments[place].buffer =
          CONTAINER(live_object(L, call->buffers[place], name, kernel->context), Buffer, object);
    }
  }
  return launch_run(launch);
}

static int push_results(lua_State *L, const Call *call) {
  const Signature *signature = call->signature;
  int count = 0;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Argument *argument = &call->launch.arguments[place];
    if (argument->made) {
      call->buffers[place]->object = &argument->buffer->object;
    }
    if (argument->counter) {
      call->counters[place]->object = &argument->counter->object;
    }
    if (argument->buffer && signature->parameters[place].writes) {
      lua_pushvalue(L, call->first + (int)place);
      count++;
    }
  }
  return count;
}

static int call_kernel(lua_State *L, Extent extent, bool probes) {
  Call call;
  call.launch.probes = probes;
  call.kernel = (const KernelHandle *)check_handle(L, 1, KIND_KERNEL, "self");
  call.signature = &call.kernel->signature;
  call.first = extent == EXTENT_IMPLIED ? 2 : 3;
  call.indirect = extent == EXTENT_GROUPS ? to_handle(L, 2, KIND_BUFFER) : NULL;
  call.launch.extent = call.indirect ? EXTENT_INDIRECT : extent;
  live_object(L, &call.kernel->handle, "self", NULL);
  if (call.signature->kind == KERNEL_GENERATED) {
    raise_status(L, fail(ERROR_ARGUMENT, "a generated kernel runs through ctx:bindKernel"));
  }
  if (extent != EXTENT_IMPLIED && !call.indirect) {
    check_axes(L, 2, extent == EXTENT_RANGE ? "the range" : "the groups", &call.launch.size);
  }
  place_arguments(L, &call);
  read_arguments(L, &call);
  settle_arguments(L, &call);
  if (call.outputs && !probes) {
    prepare_outputs(L, &call);
  }
  PERSIST(L, run(L, &call));
  while (call.launch.missed && generate_variant(L, call.signature, &call.launch.variant, !probes)) {
    PERSIST(L, run(L, &call));
  }
  if (probes) {
    lua_pushboolean(L, !call.launch.missed);
    return 1;
  }
  return signature_is_our_shader(call.signature) ? 0 : push_results(L, &call);
}

static int kernel_call(lua_State *L) {
  return call_kernel(L, EXTENT_IMPLIED, false);
}

static int method_launch(lua_State *L) {
  return call_kernel(L, EXTENT_RANGE, false);
}

static int method_dispatch(lua_State *L) {
  return call_kernel(L, EXTENT_GROUPS, false);
}

static int core_ready(lua_State *L) {
  luaL_argcheck(L, check_kernel(L, 1, "self", NULL)->signature.kind == KERNEL_BODY, 1,
                "not a body");
  return call_kernel(L, EXTENT_IMPLIED, true);
}

void open_calls(lua_State *L) {
  static const Method methods[] = {
      {"launch", method_launch, VARIADIC}, {"dispatch", method_dispatch, VARIADIC}, {0}};
  static const luaL_Reg metamethods[] = {{"__call", kernel_call}, {NULL, NULL}};
  push_function(L, core_ready);
  lua_setfield(L, -2, "ready");
  register_methods(L, KIND_KERNEL, methods);
  register_functions(L, state_of(L)->metatables[KIND_KERNEL], metamethods);
}
