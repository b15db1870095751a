// Every test of `mask` and `filter` as one comparison of integers, for which
// lua/gpu/primitives/range.lua gives the arguments. `Bits` is uint or uint64_t, and holds the bits
// of an element, of which those in `width` count.
//
// A float's magnitude rises with its bits, so with its sign applied to that integer, floats order
// as integers do: both zeros are 0, and NaN lies beyond the infinities, in no range.
bool isInRange(Bits bits, Bits width, Bits low, Bits span) {
#if IS_FLOAT
  Bits signBit = width / 2u + 1u;
  if ((bits & signBit) != Bits(0)) bits = signBit - bits;
#endif
  // What lies below `low` wraps round to beyond `span`.
  return ((bits - low) & width) <= span;
}

// The arguments come in halves, because not every Lua has 64-bit integers.
#define WHOLE(top, bottom) Bits(packUint2x32(uvec2(bottom, top)))
#define IS_IN_RANGE(bits, width) \
  isInRange(bits, width, WHOLE(lowTop, lowBottom), WHOLE(spanTop, spanBottom))
