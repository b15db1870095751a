// Where a position past either end of an axis takes its element from. The numbers are those of
// lua/gpu/primitives/convolve/init.lua.
const uint ZERO = 0u, CLAMP = 1u, WRAP = 2u, MIRROR = 3u;
const uint OUTSIDE = ~0u;

// A position before the start is negative as an `int`. The result is less than `size`, or OUTSIDE.
uint fold(uint position, uint size, uint edge) {
  if (position < size) return position;
  if (edge == ZERO) return OUTSIDE;
  bool isBefore = int(position) < 0;
  if (edge == CLAMP) return isBefore ? 0u : size - 1u;
  uint reach = isBefore ? ~position : position, laps = reach / size, rest = reach - laps * size;
  return (edge == WRAP ? isBefore : laps % 2u == 1u) ? size - 1u - rest : rest;
}
