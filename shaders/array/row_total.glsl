// One reduction of rows.comp. Like op/element.glsl, it is copied for each, with a name of its own
// for the word Element. Its order of combining must stay that of primitives/reduce.comp.
shared Element laneTotalsOfElement[THREADS];

// Combines `count` lanes' totals, a power of two: each of the lower half with its fellow in the
// upper half, and so on.
Element treeOfElement(uint first, uint apart, uint count) {
  Element totals[max(THREADS / 4, 16)];
  [[unroll]] for (uint place = 0u; place < count; place++) {
    uint leaf = bitfieldReverse(place) >> 1 >> 31 - findMSB(count);
    totals[place] = laneTotalsOfElement[first + leaf * apart];
  }
  // With the bits of their places reversed, fellows are neighbours. Each result goes to the back.
  [[unroll]] for (uint pair = 0u; pair + 1u < count; pair++) {
    totals[count + pair] = combine(totals[2u * pair], totals[2u * pair + 1u]);
  }
  return totals[2u * count - 2u];
}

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
      uint number = tile * ITEMS + item;
      bool isInside = (number + 1u) * VECTOR < HELD ||
                      number * VECTOR < HELD && (number << LANE_BITS) + lane < vectors;
      term = isInside ? term : IDENTITY;
      sum = item == 0u ? term : combine(sum, term);
    }
    combineCompensated(total, excess, sum);
  }
  // The upper levels of the tree are combined by a few lanes, and the rest by every lane for itself.
  const uint LANES = 1u << LANE_BITS, FEW = min(LANES, 8u);
  uint first = gl_LocalInvocationIndex - lane;
  if (LANES == 1u) return total;
  laneTotalsOfElement[first + lane] = total;
  barrier();
  if (LANES > FEW) {
    if (lane < FEW) laneTotalsOfElement[first + lane] = treeOfElement(first + lane, FEW, LANES / FEW);
    barrier();
  }
  return treeOfElement(first, 1u, FEW);
}
