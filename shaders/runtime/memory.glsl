// Loads and stores of 1 to 16 bytes by address. They need only the baseline's storage features.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_explicit_arithmetic_types_int64 : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_control_flow_attributes : require

// A shader whose workgroups read what others have written defines this as `coherent`.
#ifndef SHARING
#define SHARING
#endif

layout(buffer_reference, buffer_reference_align = 1) SHARING buffer Bytes1 { uint8_t value; };
layout(buffer_reference, buffer_reference_align = 2) SHARING buffer Bytes2 { uint16_t value; };
layout(buffer_reference, buffer_reference_align = 4) SHARING buffer Bytes4 { uint value; };
layout(buffer_reference, buffer_reference_align = 8) SHARING buffer Bytes8 { uvec2 value; };
layout(buffer_reference, buffer_reference_align = 16) SHARING buffer Bytes16 { uvec4 value; };

uvec4 loadUnit(uint64_t address, uint unit) {
  if (unit == 4u) return uvec4(Bytes4(address).value, 0u, 0u, 0u);
  if (unit == 8u) return uvec4(Bytes8(address).value, 0u, 0u);
  if (unit == 16u) return Bytes16(address).value;
  if (unit == 2u) return uvec4(uint(Bytes2(address).value), 0u, 0u, 0u);
  return uvec4(uint(Bytes1(address).value), 0u, 0u, 0u);
}

// The word at an address that may be 0, and `absent` if it is. A short `if` would not do: current
// lavapipe runs one that no invocation takes, and with it a load whose address is the same for all.
uint loadOptional(uint64_t address, uint64_t readable, uint absent) {
  uint value = Bytes4(address != 0ul ? address : readable).value;
  return address != 0ul ? value : absent;
}

void storeUnit(uint64_t address, uint unit, uvec4 value) {
  if (unit == 4u) Bytes4(address).value = value.x;
  else if (unit == 8u) Bytes8(address).value = value.xy;
  else if (unit == 16u) Bytes16(address).value = value;
  else if (unit == 2u) Bytes2(address).value = uint16_t(value.x);
  else Bytes1(address).value = uint8_t(value.x);
}

// The host folds a long grid into rows.
uint groupNumber() {
  return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
}
