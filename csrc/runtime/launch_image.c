#include "runtime/launch_image.h"

#include <string.h>

#include "base/arithmetic.h"
#include "runtime/overlay.h"

// A texel is a buffer's element, or all along its last axis if it has one axis more than the image.
// Gives how many scalars that is, or 0 if it is not just scalars.
static uint32_t components_of(const Parameter *parameter, const View *view) {
  const Type *type = view->type;
  if (view->layout.shape.rank > parameter->rank) {
    return type_is_scalar(type) ? view->layout.shape.dims[parameter->rank] : 0;
  }
  return type->components && type->size == type->components * type->scalar->size ? type->components
                                                                                 : 0;
}

static bool fits(const Parameter *parameter, const View *view, const TexelFormat *format) {
  return format->seen_as == parameter->seen_as &&
         format->components == components_of(parameter, view) &&
         strcmp(format->scalar, view->type->scalar->name) == 0;
}

static Status find_format(const Parameter *parameter, const View *view, uint32_t *found) {
  static const char *const SCALARS[] = {[TYPE_SIGNED] = "i32, i16 or i8",
                                        [TYPE_UNSIGNED] = "u32, u16 or u8",
                                        [TYPE_FLOAT] = "f32, f16, u16, i16, u8 or i8"};
  for (*found = 1; *found < TEXEL_FORMAT_COUNT; ++*found) {
    const TexelFormat *format = &TEXEL_FORMATS[*found];
    if ((parameter->format ? *found == parameter->format : !format->packed) &&
        fits(parameter, view, format)) {
      return OK;
    }
  }
  const TexelFormat *declared = &TEXEL_FORMATS[parameter->format];
  if (parameter->format) {
    status_explain("of the format %s are each %" PRIu32 " of %s", declared->name,
                   declared->components, declared->scalar);
  } else {
    status_explain("are each 1, 2 or 4 of %s", SCALARS[parameter->seen_as]);
  }
  return fail(ERROR_ARGUMENT, "its texels %s, got %s of shape %s", status_message(),
              view->type->name, shape_text(&view->layout.shape).text);
}

static Status find_form(const Parameter *parameter, const View *view, ImageForm *form) {
  const Shape *shape = &view->layout.shape;
  int rank = parameter->rank;
  if (shape->rank < rank || shape->rank > rank + 1 || view->layout.count == 0) {
    return fail(ERROR_ARGUMENT, "it takes a buffer of rank %d that is not empty, got the shape %s",
                rank, shape_text(shape).text);
  }
  *form = (ImageForm){.kind = parameter->slot.kind, .rank = (uint32_t)rank, .size = {1, 1, 1}};
  TRY(find_format(parameter, view, &form->format));
  form->texel_bytes = TEXEL_FORMATS[form->format].components * view->type->scalar->size;
  for (int side = 0; side < rank; side++) {
    form->size[side] = shape->dims[rank - 1 - side];
  }
  return OK;
}

static Status check_filters(const Launch *launch, const Parameter *texture, const ImageForm *form) {
  const Signature *signature = &launch->kernel->signature;
  for (uint32_t place = 0; place < signature->parameter_count; place++) {
    const Parameter *sampler = &signature->parameters[place];
    if (slot_has_sampler(&sampler->slot) && sampler->samplers & texture->samplers &&
        launch->samplings[place].linear &&
        (texture->seen_as != TYPE_FLOAT || !image_can_filter(launch->work.context->device, form))) {
      return fail(ERROR_UNSUPPORTED,
                  "this device has no linear filter for the format %s; give '%s' the filter "
                  "\"nearest\"",
                  TEXEL_FORMATS[form->format].name, sampler->name);
    }
  }
  return OK;
}

static Status check_image(const Launch *launch, const Parameter *parameter, const Buffer *buffer,
                          ImageForm *form) {
  uint64_t bytes;
  TRY(buffer_check_uncounted(buffer, "an image"));
  TRY(find_form(parameter, &buffer->view, form));
  TRY(image_measure(launch->work.context->device, form, &bytes));
  return check_filters(launch, parameter, form);
}

Status launch_check_image(const Launch *launch, uint32_t place, ImageForm *form) {
  const Parameter *parameter = &launch->kernel->signature.parameters[place];
  Status status = check_image(launch, parameter, launch->arguments[place].buffer, form);
  return status == OK ? OK : fail(status, "'%s': %s", parameter->name, status_message());
}

static Descriptor *add_descriptor(Launch *launch, uint32_t place) {
  const Parameter *parameter = &launch->kernel->signature.parameters[place];
  Work *work = &launch->work;
  Descriptor *descriptor = &work->descriptors[work->command.dispatch.descriptor_count++];
  *descriptor = (Descriptor){.slot = parameter->slot, .sampling = launch->samplings[place]};
  return descriptor;
}

void launch_bind_sampler(Launch *launch, uint32_t place) {
  add_descriptor(launch, place);
}

Status launch_bind_image(Launch *launch, uint32_t place, const ImageForm *form, const View *view) {
  Work *work = &launch->work;
  uint64_t bytes;
  Block *block;
  TRY(image_measure(work->context->device, form, &bytes));
  // The smallest blocks lie in host-visible memory, which may not hold images.
  TRY(work_take(work, POOL_DEVICE, greatest(bytes, BLOCK_ALIGNMENT + 1), &block));
  work->accesses[work->command.access_count - 1].writes = true;
  work->command.dispatch.has_images = true;
  Descriptor *descriptor = add_descriptor(launch, place);
  descriptor->memory = view->block->region.memory;
  descriptor->offset = view->block->region.offset + view_offset(view);
  descriptor->bytes = view_bytes(view);
  descriptor->written = launch->kernel->signature.parameters[place].writes;
  return block_image(block, form, &descriptor->image);
}
