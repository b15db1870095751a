// Loads and stores of one scalar type. lua/gpu/primitives/prelude.lua makes a copy of this file for
// each type that a shader names, with that name for the word Element, and defines its macros.
//
// Devices need have no arithmetic on 8 and 16 bits, so an Element in a register is 32 or 64 bits
// wide. A bool is the uint 0 or 1.

layout(buffer_reference, scalar, buffer_reference_align = ELEMENT_BYTES) readonly buffer ElementIn {
  ELEMENT_STORED at[];
};
layout(buffer_reference, scalar, buffer_reference_align = ELEMENT_BYTES) buffer ElementOut {
  ELEMENT_STORED at[];
};

#if ELEMENT_IS_FLOAT
#define ELEMENT_GREATEST Element(uintBitsToFloat(0x7f800000u))
#define ELEMENT_LEAST Element(uintBitsToFloat(0xff800000u))
#elif ELEMENT_IS_SIGNED
#define ELEMENT_GREATEST Element(~0ul >> (65 - 8 * ELEMENT_BYTES))
#define ELEMENT_LEAST (~ELEMENT_GREATEST)
#else
#define ELEMENT_GREATEST Element(ELEMENT_IS_BOOL != 0 ? 1ul : ~0ul >> (64 - 8 * ELEMENT_BYTES))
#define ELEMENT_LEAST Element(0)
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
  return normalElement(Element(ElementIn(uint64_t(base) + index * ELEMENT_BYTES).at[0]));
}

void storeElement(ElementOut base, uint64_t index, Element value) {
  ElementOut(uint64_t(base) + index * ELEMENT_BYTES).at[0] = ELEMENT_STORED(value);
}

// One of the elements in 16 bytes that were loaded together.
Element unpackElement(uvec4 words, uint place) {
#if ELEMENT_BYTES == 8
  uvec2 halves = place == 0u ? words.xy : words.zw;
#else
  uint word = words[place * ELEMENT_BYTES / 4u];
  int first = int(place * ELEMENT_BYTES % 4u * 8u);
#endif
#if ELEMENT_BYTES == 8 && ELEMENT_IS_FLOAT
  return packDouble2x32(halves);
#elif ELEMENT_BYTES == 8
  return Element(packUint2x32(halves));
#elif ELEMENT_BYTES == 4 && ELEMENT_IS_FLOAT
  return uintBitsToFloat(word);
#elif ELEMENT_BYTES == 4
  return Element(word);
#elif ELEMENT_IS_FLOAT
  return unpackHalf2x16(word >> first).x;
#else
  return normalElement(bitfieldExtract(Element(word), first, 8 * ELEMENT_BYTES));
#endif
}
