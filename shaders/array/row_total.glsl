// One reduction of rows.comp. Like op/element.glsl, it is copied for each, with a name of its own
// for the word Element. Its order of combining must stay that of primitives/reduce.comp.
shared Element laneTotalsOfElement[THREADS];

// Gives every lane the total of its row.
Element totalOfElement(Element terms[HELD], uint lane, uint vectors) {
  Element total = IDENTITY, excess = Element(0);
  [[unroll]] for (uint tile = 0u; tile * ITEMS * VECTOR < HELD; tile++) {
    Element sum;
    [[unroll]] for (uint item = 0u; item < ITEMS; item++) {
      uint held = min((tile * ITEMS + item) * VECTOR, HELD - VECTOR);
      Element term = terms[held];
      [[unroll]] for (uint place = 1u; place < VECTOR; place++) {
        term = combine(term, terms[held + place]);
      }
      term = (tile * ITEMS + item << LANE_BITS) + lane < vectors ? term : IDENTITY;
      sum = item == 0u ? term : combine(sum, term);
    }
    combineCompensated(total, excess, sum);
  }
  uint thread = gl_LocalInvocationIndex;
  [[unroll]] for (uint reach = 1u << LANE_BITS >> 1; reach > 0u; reach >>= 1) {
    if (lane >= reach && lane < 2u * reach) laneTotalsOfElement[thread] = total;
    barrier();
    if (lane < reach) total = combine(total, laneTotalsOfElement[thread + reach]);
  }
  if (lane == 0u) laneTotalsOfElement[thread] = total;
  barrier();
  return laneTotalsOfElement[thread - lane];
}
