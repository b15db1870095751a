// Loads and stores of one scalar type. lua/gpu/op/prelude.lua makes a copy of this file for
// each type that a shader names, with that name for the word Element, and defines its macros.
//
// Devices need have no arithmetic on 8 and 16 bits, so an Element in a register is 32 or 64 bits
// wide. A bool is the uint 0 or 1. A complex number is a vector of its two parts, so `Element(x)`
// of a real x would give x to both: convert one with `glsl.convert`.

layout(buffer_reference, scalar, buffer_reference_align = ELEMENT_BYTES) readonly buffer ElementIn {
  ELEMENT_STORED at[];
};
layout(buffer_reference, scalar, buffer_reference_align = ELEMENT_BYTES) buffer ElementOut {
  ELEMENT_STORED at[];
};

#if ELEMENT_IS_FLOAT || ELEMENT_IS_COMPLEX
#define ELEMENT_GREATEST Element(uintBitsToFloat(0x7f800000u))
#define ELEMENT_LEAST Element(uintBitsToFloat(0xff800000u))
#else
#define ELEMENT_GREATEST Element(~0ul >> (64 - ELEMENT_DIGITS))
#define ELEMENT_LEAST (ELEMENT_IS_SIGNED != 0 ? ~ELEMENT_GREATEST : Element(0))
#endif

// Any scalar as an Element, which `storeElement` takes. If that is a narrow float, this rounds to it
// just once, even from a double. A device's own conversion might round twice, or toward zero.
#if ELEMENT_IS_FLOAT && ELEMENT_BYTES < 4
Element toElement(float value) {
  return ELEMENT_ROUND(value);
}
#ifdef GPU_TYPES_ODD
Element toElement(double value) {
#ifdef ELEMENT_FROM_DOUBLE
  return ELEMENT_FROM_DOUBLE(value);
#else
  return toElement(gpu_oddFloat(value));
#endif
}
#endif
#else
#define toElement Element
#endif

// Any byte but 0 is true.
Element normalElement(Element value) {
#if ELEMENT_IS_BOOL
  return min(value, 1u);
#else
  return value;
#endif
}

// A driver may compute `at[index]` in 32 bits, so indices that can pass 4 GiB come this way.
Element loadElement(ElementIn base, uint64_t index) {
  return normalElement(ELEMENT_LOAD(ElementIn(uint64_t(base) + index * ELEMENT_BYTES).at[0]));
}

void storeElement(ElementOut base, uint64_t index, Element value) {
  ElementOut(uint64_t(base) + index * ELEMENT_BYTES).at[0] = ELEMENT_STORE(value);
}

// One of the elements in 16 bytes that were loaded together.
Element unpackElement(uvec4 words, uint place) {
#if ELEMENT_BYTES == 16
  uvec4 bits = words;
#elif ELEMENT_BYTES == 8
  uint64_t bits = packUint2x32(place == 0u ? words.xy : words.zw);
#else
  uint bits = words[place * ELEMENT_BYTES / 4u] >> place * ELEMENT_BYTES % 4u * 8u;
#endif
  return normalElement(ELEMENT_FROM_BITS(bits));
}
