// Kernels of all three kinds: a table of parameters, and a pipeline for each variant.
#ifndef GPU_RUNTIME_KERNEL_H
#define GPU_RUNTIME_KERNEL_H

#include "base/type.h"
#include "runtime/backend.h"
#include "runtime/context.h"

enum { MAX_PARAMETERS = 64, MAX_UNIFORMS = 32 };

typedef enum KernelKind { KERNEL_BODY, KERNEL_SHADER, KERNEL_GENERATED } KernelKind;
typedef enum Role {
  ROLE_VALUE,
  ROLE_ELEMENT,
  ROLE_WHOLE,
  ROLE_STORAGE,
  ROLE_ADDRESS,
  ROLE_BLOCK,
  ROLE_IMAGE,
  ROLE_SAMPLER
} Role;

// lua/gpu/meta/core.lua explains the fields.
typedef struct Parameter {
  Role role;
  bool reads, writes, names_shape, has_edge, appends, strided, is_length;
  bool optional;
  char letter;
  int rank;
  const char *name;
  const Type *type, *scalar;
  uint32_t block, offset, stride, alignment, stride_offset, stride_bytes;
  uint64_t minimum_bytes;
  Slot slot;
  TypeKind seen_as;
  uint32_t format, samplers;
} Parameter;

// Whether it is an image or a sampler.
static inline bool parameter_is_opaque(const Parameter *parameter) {
  return parameter->role == ROLE_IMAGE || parameter->role == ROLE_SAMPLER;
}

typedef struct Uniform {
  Slot slot;
  uint32_t bytes;
} Uniform;

typedef struct Signature {
  KernelKind kind;
  bool plans; // whether it is one of ours that writes the grids of later launches
  bool library, blind, cooperates, names_coordinates, checked, waits, draws, prints;
  uint32_t threads[3];
  uint32_t push_bytes, record_offset, parameter_count, uniform_count;
  Parameter *parameters;
  Uniform *uniforms;
} Signature;

static inline bool signature_is_our_shader(const Signature *signature) {
  return signature->library && signature->kind == KERNEL_SHADER;
}

typedef struct Build Build;

typedef struct Kernel {
  Object object;
  Signature signature;
  Label *label;
  Build *builds;             // the latest used comes first
  BackendProgram *delegated; // replaces `builds` in a context on a backend
} Kernel;

extern const Class KERNEL_CLASS;

Status kernel_new(Context *context, const Signature *signature, const char *name,
                  const char *identity, Kernel **made);
// The kernel takes over the program, unless this fails.
Status kernel_add_pipeline(Kernel *kernel, const void *key, size_t key_bytes, Program *program);
// Null if there is none for that key.
Pipeline *kernel_pipeline(Kernel *kernel, const void *key, size_t key_bytes);

#endif
