// Copies source[positions[k]] to target[k], for elements of any size. An invocation moves one UNIT
// of bytes, so neighbours touch adjacent memory however large an element is. It assumes nothing of
// the device.
#version 460

layout(local_size_x = THREADS) in;

layout(buffer_reference, buffer_reference_align = 1) readonly buffer Source { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = 1) writeonly buffer Target { uint8_t at[]; };

layout(push_constant, scalar) uniform Arguments {
  LENGTH_ARGUMENTS;
  uint units; // in an element
  PositionIn positions;
  Source source;
  Target target;
  uint64_t sourceStride, targetStride; // in elements
  uint span;                           // the elements that a workgroup takes
};

void main() {
  uint length = LENGTH;
  if (groupNumber() >= divideUp(length, span)) return;
  uint first = groupNumber() * span, end = min(span, length - first) * units;
  for (uint place = gl_LocalInvocationIndex; place < end; place += THREADS) {
    uint element = first + place / units, unit = place % units;
    uint64_t from = loadPosition(positions, element) * sourceStride * units + unit;
    uint64_t to = element * targetStride * units + unit;
    storeUnit(uint64_t(target) + to * UNIT, UNIT, loadUnit(uint64_t(source) + from * UNIT, UNIT));
  }
}
