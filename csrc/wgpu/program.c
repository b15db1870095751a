#include "wgpu/program.h"

#include <stdlib.h>

#include "base/arithmetic.h"
#include "os/stack.h"
#include "wgpu/memory.h"

// wgpu's compiler recurses as deeply as the code nests, so it runs on a large stack of its own.
// lua/gpu/wgsl/tokens.lua bounds the nesting.
#define STACK_BYTES (512 * MIB)
enum { UNIFORM_ALIGNMENT = 16 };

struct BackendProgram {
  BackendSource source; // its text is gone after compiling
  WGPUBindGroupLayout layout;
  WGPUComputePipeline pipeline;
  WGPUBuffer uniforms;
};

typedef struct Compilation {
  BackendDevice *device;
  BackendProgram *program;
} Compilation;

// A layout that wgpu derived from the shader would lack the slots that the shader does not declare,
// so the full layout is stated here.
static WGPUBindGroupLayout create_layout(BackendDevice *device, const BackendSource *source) {
  WGPUBindGroupLayoutEntry entries[MAX_SLOTS + 1];
  for (uint32_t place = 0; place <= source->slot_count; place++) {
    WGPUBufferBindingType type = place < source->reads ? WGPUBufferBindingType_ReadOnlyStorage
                                 : place < source->slot_count ? WGPUBufferBindingType_Storage
                                                              : WGPUBufferBindingType_Uniform;
    entries[place] = (WGPUBindGroupLayoutEntry){
        .binding = place, .visibility = WGPUShaderStage_Compute, .buffer = {.type = type}};
  }
  return wgpuDeviceCreateBindGroupLayout(
      device->device,
      &(WGPUBindGroupLayoutDescriptor){.entryCount = source->slot_count + 1, .entries = entries});
}

static Status create_pipeline(BackendDevice *device, WGPUShaderModule module,
                              BackendProgram *program) {
  const BackendSource *source = &program->source;
  program->layout = create_layout(device, source);
  TRY(device_check(device, ERROR_UNSUPPORTED));
  WGPUPipelineLayout layout = wgpuDeviceCreatePipelineLayout(
      device->device, &(WGPUPipelineLayoutDescriptor){.bindGroupLayoutCount = 1,
                                                      .bindGroupLayouts = &program->layout});
  Status status = device_check(device, ERROR_UNSUPPORTED);
  if (status == OK) {
    WGPUComputePipelineDescriptor request = {
        .layout = layout,
        .compute = {.module = module, .entryPoint = {source->entrypoint, WGPU_STRLEN}}};
    program->pipeline = wgpuDeviceCreateComputePipeline(device->device, &request);
    status = device_check(device, ERROR_COMPILE);
  }
  wgpuPipelineLayoutRelease(layout);
  TRY(status);
  return buffer_create(device, align_up(source->uniform_bytes, UNIFORM_ALIGNMENT),
                       WGPUBufferUsage_Uniform, &program->uniforms);
}

static Status compile_on_stack(void *argument) {
  BackendDevice *device = ((Compilation *)argument)->device;
  BackendProgram *program = ((Compilation *)argument)->program;
  WGPUShaderSourceWGSL text = {.chain = {.sType = WGPUSType_ShaderSourceWGSL},
                               .code = {program->source.code, program->source.code_bytes}};
  WGPUShaderModule module = wgpuDeviceCreateShaderModule(
      device->device, &(WGPUShaderModuleDescriptor){.nextInChain = &text.chain});
  Status status = device_check(device, ERROR_COMPILE);
  if (status == OK && program->source.entrypoint) {
    status = create_pipeline(device, module, program);
  }
  wgpuShaderModuleRelease(module);
  return status;
}

Status wgsl_compile(BackendDevice *device, const BackendSource *source, BackendProgram **made) {
  BackendProgram *program = calloc(1, sizeof *program);
  if (!program) {
    return out_of_host_memory();
  }
  program->source = *source;
  Status status = stack_run(STACK_BYTES, compile_on_stack, &(Compilation){device, program});
  if (status == OK && source->entrypoint) {
    *made = program;
  } else {
    wgsl_free(program);
  }
  return status;
}

void wgsl_free(BackendProgram *program) {
  if (program->uniforms) {
    wgpuBufferRelease(program->uniforms);
  }
  if (program->pipeline) {
    wgpuComputePipelineRelease(program->pipeline);
  }
  if (program->layout) {
    wgpuBindGroupLayoutRelease(program->layout);
  }
  free(program);
}

// The buffers that a dispatch binds, each with a reference of its own.
typedef struct Bound {
  uint32_t count;
  WGPUBindGroupEntry entries[MAX_SLOTS + 1];
} Bound;

static void bind_buffer(Bound *bound, WGPUBuffer buffer) {
  wgpuBufferAddRef(buffer);
  bound->entries[bound->count] =
      (WGPUBindGroupEntry){.binding = bound->count, .buffer = buffer, .size = WGPU_WHOLE_SIZE};
  bound->count++;
}

// The first slot from `first` on that holds the same memory as the next one to bind.
static uint32_t find_memory(const BackendDispatch *dispatch, const Bound *bound, uint32_t first) {
  while (first < MAX_SLOTS && dispatch->slots[first] != dispatch->slots[bound->count]) {
    first++;
  }
  return first;
}

// WebGPU cannot bind an empty buffer, so a small new one is bound in its place. Nor can it bind one
// buffer both to be read and to be written, so the read slots get one shared copy of it.
static Status bind_slot(BackendDevice *device, const BackendDispatch *dispatch,
                        WGPUCommandEncoder encoder, Bound *bound) {
  const BackendSource *source = &dispatch->program->source;
  const BackendMemory *memory = dispatch->slots[bound->count];
  bool copied =
      bound->count < source->reads && find_memory(dispatch, bound, source->reads) < MAX_SLOTS;
  uint32_t earliest = find_memory(dispatch, bound, 0);
  if (memory->bytes > 0 && (!copied || earliest < bound->count)) {
    bind_buffer(bound, copied ? bound->entries[earliest].buffer : memory->buffer);
    return OK;
  }
  uint64_t bytes = memory->bytes ? memory->bytes : greatest(source->least_bytes[bound->count], 1);
  WGPUBuffer substitute;
  TRY(buffer_create(device, bytes, WGPUBufferUsage_Storage, &substitute));
  wgpuCommandEncoderCopyBufferToBuffer(encoder, memory->buffer, 0, substitute, 0,
                                       align_up(memory->bytes, WORD_BYTES));
  bind_buffer(bound, substitute);
  wgpuBufferRelease(substitute);
  return OK;
}

static Status encode(BackendDevice *device, const BackendDispatch *dispatch,
                     WGPUCommandEncoder encoder, Bound *bound) {
  const BackendProgram *program = dispatch->program;
  while (bound->count < program->source.slot_count) {
    TRY(bind_slot(device, dispatch, encoder, bound));
  }
  bind_buffer(bound, program->uniforms);
  WGPUBindGroup group = wgpuDeviceCreateBindGroup(
      device->device, &(WGPUBindGroupDescriptor){.layout = program->layout,
                                                 .entryCount = bound->count,
                                                 .entries = bound->entries});
  WGPUComputePassEncoder pass = wgpuCommandEncoderBeginComputePass(encoder, NULL);
  wgpuComputePassEncoderSetPipeline(pass, program->pipeline);
  wgpuComputePassEncoderSetBindGroup(pass, 0, group, 0, NULL);
  wgpuComputePassEncoderDispatchWorkgroups(pass, dispatch->columns, dispatch->rows, 1);
  wgpuComputePassEncoderEnd(pass);
  wgpuComputePassEncoderRelease(pass);
  wgpuBindGroupRelease(group);
  // Each dispatch is a submission of its own, and the queue orders this write before it. One
  // uniform buffer therefore serves every dispatch of the program.
  wgpuQueueWriteBuffer(device->queue, program->uniforms, 0, dispatch->uniforms,
                       program->source.uniform_bytes);
  return OK;
}

Status wgsl_dispatch(BackendDevice *device, const BackendDispatch *dispatch) {
  if (dispatch->columns == 0) {
    return OK;
  }
  Bound bound = {0};
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(device->device, NULL);
  Status status = encode(device, dispatch, encoder, &bound);
  for (uint32_t place = 0; place < bound.count; place++) {
    wgpuBufferRelease(bound.entries[place].buffer);
  }
  if (status != OK) {
    wgpuCommandEncoderRelease(encoder);
    return status;
  }
  return device_submit(device, encoder);
}
