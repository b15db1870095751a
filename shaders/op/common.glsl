// What every shader of the library starts with. lua/gpu/op/prelude.lua includes it.
#include "runtime/memory.glsl"

layout(buffer_reference, buffer_reference_align = 4) readonly buffer CounterIn { uint value; };
layout(buffer_reference, buffer_reference_align = 4) writeonly buffer CounterOut { uint value; };

// Members of the push constants, which one argument fills in: a view, whose first axis has this
// length. With no counter, the length is the capacity.
#define LENGTH_ARGUMENTS \
  CounterIn lengthCounter; \
  uint lengthSkip, lengthStep, capacity
#define LENGTH readLength(lengthCounter, lengthSkip, lengthStep, capacity)

// What follows the test must stay too long for lavapipe to run it regardless; see `loadOptional`.
uint readLength(CounterIn counter, uint skip, uint step, uint capacity) {
  if (uint64_t(counter) == 0ul) return capacity;
  uint value = counter.value;
  return value > skip ? min(capacity, (value - skip - 1u) / step + 1u) : 0u;
}

// The members that rows.glsl reads, which `rows.arguments` gives. The strides are in bytes.
#define ROWS_ARGUMENTS \
  uint shape[OUTER_RANK + INNER_RANK]; \
  uint64_t strides[VIEWS * (OUTER_RANK + INNER_RANK)]

// It does not overflow, even for a count of 2^32 - 1.
uint divideUp(uint count, uint span) {
  return count == 0u ? 0u : (count - 1u) / span + 1u;
}
