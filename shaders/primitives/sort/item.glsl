// What a sort moves, and the digits that order it.
//
// An item is an element of ELEMENT_BYTES, in x and y, and a value of VALUE_BYTES, in z and w. The
// compiler drops the words that neither reaches. The key is KEY_BYTES of the element, from
// KEY_OFFSET on. Items move as bits, so a NaN keeps its payload and a zero its sign.
#extension GL_KHR_memory_scope_semantics : require
#extension GL_KHR_shader_subgroup_arithmetic : require
#extension GL_KHR_shader_subgroup_ballot : require

#define Item uvec4
#define DIGIT_BITS 8u
#define RADIX 256u

// A GPU keeps an array in registers only if the loops over it are unrolled. A CPU driver would
// take seconds to compile the result.
#if UNROLLS
#define UNROLL [[unroll]]
#else
#define UNROLL [[dont_unroll]]
#endif

layout(buffer_reference, buffer_reference_align = ELEMENT_BYTES) readonly buffer ElementsIn { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = ELEMENT_BYTES) writeonly buffer ElementsOut { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = VALUE_ALIGNMENT) readonly buffer ValuesIn { uint8_t at[]; };
layout(buffer_reference, buffer_reference_align = VALUE_ALIGNMENT) writeonly buffer ValuesOut { uint8_t at[]; };

// What the launches of one sort hand on to each other.
layout(buffer_reference, scalar, buffer_reference_align = 4) buffer State {
  uint tickets[RADIX];            // one is used for each place
  uint totals[KEY_BYTES * RADIX]; // for each place, how many keys have each digit there
  uint board[];                   // for each tile, a word for each digit
};

layout(push_constant, scalar) uniform Arguments {
  State state;
  LENGTH_ARGUMENTS;
  uint keyBits; // how many low bits count
  uint isSigned, descending;
  ElementsIn sourceElements;
  ValuesIn sourceValues;      // 0 stands for the positions 0, 1, 2...
  ElementsOut targetElements; // 0 if they are not wanted
  ValuesOut targetValues;
  uint64_t sourceElementStride, sourceValueStride, targetElementStride, targetValueStride;
  OWN_ARGUMENTS
};

#if KEY_BYTES == 8
#define Key uint64_t
#else
#define Key uint
#endif

const Key SIGN = Key(1) << (8 * KEY_BYTES - 1);
const Key INFINITY = Key(KEY_BYTES == 8 ? 0x7fful << 52 : KEY_BYTES == 4 ? 0xfful << 23 : 0x1ful << 10);

// The bits to invert so that keys rise as unsigned integers.
Key inverted() {
  return (isSigned != 0u ? SIGN : Key(0)) ^ (descending != 0u ? ~Key(0) : Key(0));
}

// How to take one digit from a key.
struct Place {
  uint shift, inverted, mask;
  Key magnitude; // a float's bits but its sign
};

// The compiler would rather keep each item's digit in a register than work it out twice, and the
// registers that this takes leave room for only one workgroup on a multiprocessor. It cannot tell
// that the places made for two different steps are equal, since it does not know that `descending`
// is at most 1.
Place placeAt(uint number, uint step) {
  uint zero = step == 0u ? 0u : descending >> step;
  uint shift = number * DIGIT_BITS, bits = min(keyBits - min(keyBits, shift), DIGIT_BITS);
  shift = shift % (8u * KEY_BYTES) + zero;
  return Place(shift, uint(inverted() >> shift), (1u << bits) - 1u, SIGN - 1u + zero);
}

// Keys that sort as equal get equal results, which rise once the `inverted` bits are.
Key ordinalOf(Item item, Place place) {
#if KEY_BYTES == 8
  Key key = packUint2x32(item.xy);
#elif KEY_BYTES == ELEMENT_BYTES
  Key key = item.x;
#else
  Key key = bitfieldExtract(item[KEY_OFFSET / 4], KEY_OFFSET % 4 * 8, KEY_BYTES * 8);
#endif
#if KEY_IS_FLOAT
  // The distance from minus infinity, which is the same for both zeros. Every NaN is furthest.
  Key magnitude = key & place.magnitude;
  key = magnitude > INFINITY ? ~Key(0) : magnitude == key ? INFINITY + magnitude : INFINITY - magnitude;
#elif KEY_IS_BOOL
  key = min(key, 1u);
#endif
  return key;
}

uint digitOf(Item item, Place place) {
  return (uint(ordinalOf(item, place) >> place.shift) ^ place.inverted) & place.mask;
}

// Fills the last tile. It has the greatest digit in every place, so a stable sort leaves it last.
Item padding() {
#if KEY_IS_FLOAT
  Key key = descending != 0u ? SIGN | INFINITY : SIGN - 1u;
#else
  Key key = ~inverted() & (SIGN - 1u + SIGN);
#endif
  return Item(unpackUint2x32(uint64_t(key) << 8 * KEY_OFFSET), 0u, 0u);
}

// An index comes in two parts, so that a constant `offset` becomes part of the load instruction.
uint64_t addressOf(uint64_t base, uint index, uint offset, uint64_t stride, uint bytes) {
  uint64_t step = IS_STRIDED != 0 ? stride * bytes : uint64_t(bytes);
  return base + index * step + offset * step;
}

// Between passes, a 4-byte element and a 4-byte value travel joined as one 8-byte pair. That halves
// the number of runs that a tile writes, and doubles their length.
Item loadItem(uint index, uint offset) {
  uint64_t elements = uint64_t(sourceElements), values = uint64_t(sourceValues);
#if SOURCE_IS_JOINED
  return loadUnit(addressOf(elements, index, offset, 1ul, 8u), 8u).xzyw;
#else
  Item item = loadUnit(addressOf(elements, index, offset, sourceElementStride, ELEMENT_BYTES), ELEMENT_BYTES);
#if VALUE_BYTES
  item.z = index + offset;
  if (values != 0ul) item.zw = loadUnit(addressOf(values, index, offset, sourceValueStride, VALUE_BYTES), VALUE_BYTES).xy;
#endif
  return item;
#endif
}

void storeItem(uint index, Item item) {
  uint64_t elements = uint64_t(targetElements), values = uint64_t(targetValues);
#if TARGET_IS_JOINED
  storeUnit(addressOf(elements, index, 0u, 1ul, 8u), 8u, item.xzyw);
#else
  if (VALUE_BYTES == 0 || elements != 0ul) storeUnit(addressOf(elements, index, 0u, targetElementStride, ELEMENT_BYTES), ELEMENT_BYTES, item);
#if VALUE_BYTES
  storeUnit(addressOf(values, index, 0u, targetValueStride, VALUE_BYTES), VALUE_BYTES, item.zwxy);
#endif
#endif
}
