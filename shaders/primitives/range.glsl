// Every test of `mask` and `filter` as one comparison of integers, for which
// lua/gpu/primitives/range.lua gives the arguments. `Bits` is uint or uint64_t, and holds the bits
// of an element, of which those in `width` count.
//
// A float's magnitude rises with its bits, so with its sign applied to that integer, floats order
// as integers do: both zeros are 0, and NaN lies beyond the infinities, in no range. `signBit` is
// 0 for an integer.
bool isInRange(Bits bits, Bits width, Bits signBit, Bits low, Bits span) {
  Bits ordinal = (bits & signBit) != Bits(0) ? signBit - bits : bits;
  // What lies below `low` wraps round to beyond `span`.
  return ((ordinal - low) & width) <= span;
}

// The arguments come in halves, because not every Lua has 64-bit integers.
#define WHOLE(name) Bits(packUint2x32(uvec2(name##Bottom, name##Top)))
#define PASSES(bits, width) \
  (isInRange(bits, width, WHOLE(signBit), WHOLE(low), WHOLE(span)) != bool(outside))
