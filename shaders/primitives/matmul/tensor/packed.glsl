// A large product in two kernels. The first rewrites both operands as fragments, and the second
// loads those straight into registers, with no shared memory and no barrier in its loop.
//
// A panel is the rows or the columns of one tile. Each matrix has its left panels and then its right
// ones, each as [step][fragment][lane]. A lane's share is in whatever order the device holds it, so
// its fragments must have each element in just one lane, and be as large on both sides.
const uint SHARE = FRAGMENT_ROWS * FRAGMENT_DEPTH / LANES, SHARE_BYTES = SHARE * LEFT_BYTES;
const uint FRAGMENT_BYTES = SHARE_BYTES * LANES, PER_WORD = 4u / LEFT_BYTES;

uint stepBytes(uint side) {
  return (side == LEFT ? TILE_ROWS : TILE_COLUMNS) * FRAGMENT_BYTES;
}

// Where this lane's share of a panel's first fragment lies.
uint64_t findPanel(uint64_t base, uint matrix, uint side, uint panel) {
  uvec2 tiles = countTiles();
  uint64_t lefts = uint64_t(tiles.x) * stepBytes(LEFT);
  uint64_t rights = uint64_t(tiles.y) * stepBytes(RIGHT);
  uint64_t before = matrix * (lefts + rights) + side * lefts + uint64_t(panel) * stepBytes(side);
  return base + before * (partSpan() / FRAGMENT_DEPTH) + gl_SubgroupInvocationID * SHARE_BYTES;
}

// The word of a share that holds some of a fragment's elements. NVIDIA's instruction wants the
// middle two of the left side's four words swapped, and would otherwise move them at each use.
uint wordOf(uint side, uint word) {
  bool swaps = side == LEFT && SHARE_BYTES == 16u;
  return swaps ? word % 2u * 2u + word / 2u : word;
}

#define STORE_SHARE(side, fragment, address) { \
  uvec4 words = uvec4(0u); \
  EACH(word, SHARE / PER_WORD) { \
    Word bits; \
    EACH(item, PER_WORD) bits[item] = BITS_OF(fragment[word * PER_WORD + item]); \
    words[wordOf(side, word)] = pack32(bits); \
  } \
  storeUnit(address, SHARE_BYTES, words); \
}

#define FROM_SHARE(side, fragment, words) \
  EACH(word, SHARE / PER_WORD) { \
    Word bits = SPLIT(words[wordOf(side, word)]); \
    EACH(item, PER_WORD) fragment[word * PER_WORD + item] = OPERAND_OF(bits[item]); \
  }

void packSlab(uint side, uint64_t start, uint terms, uint matrix, uint panel, uint slab) {
  uint fragments = side == LEFT ? TILE_ROWS : TILE_COLUMNS;
  uint outer = panel * (side == LEFT ? ROWS : COLUMNS), term = slab * DEPTH;
  fetch(side, findRun(side, start + term * innerBytes(side), outer),
        (side == LEFT ? rows : columns) - outer, terms - term);
  stage(side);
  barrier();
  uint64_t target =
      findPanel(uint64_t(result), matrix, side, panel) + slab * STEPS * stepBytes(side);
  for (uint place = gl_SubgroupID; place < STEPS * fragments; place += THREADS / LANES) {
    if (side == LEFT) {
      LeftFragment fragment = loadLeft(place % fragments, place / fragments);
      STORE_SHARE(LEFT, fragment, target + place * FRAGMENT_BYTES)
    } else {
      RightFragment fragment = loadRight(place % fragments, place / fragments);
      STORE_SHARE(RIGHT, fragment, target + place * FRAGMENT_BYTES)
    }
  }
}

// A workgroup rewrites one slab of one panel.
void pack() {
  uvec2 tiles = countTiles();
  uint slabs = partSpan() / DEPTH, slab = groupNumber() % slabs;
  uint matrix = groupNumber() / slabs / (tiles.x + tiles.y);
  uint panel = groupNumber() / slabs % (tiles.x + tiles.y);
  uint64_t starts[2];
  uint terms = locate(matrix, starts);
  if (slab * DEPTH >= terms) return;
  if (panel < tiles.x) packSlab(LEFT, starts[LEFT], terms, matrix, panel, slab);
  else packSlab(RIGHT, starts[RIGHT], terms, matrix, panel - tiles.x, slab);
}

// Two steps of the inner axis: one is multiplied while the other is on its way.
uvec4 leftShares[2][OWN_ROWS], rightShares[2][OWN_COLUMNS];

void loadShares(uint64_t addresses[2], uint step) {
  EACH(row, OWN_ROWS) {
    uint offset = step * stepBytes(LEFT) + row * FRAGMENT_BYTES;
    leftShares[step % 2u][row] = loadWide(addresses[LEFT] + offset, SHARE_BYTES);
  }
  EACH(column, OWN_COLUMNS) {
    uint offset = step * stepBytes(RIGHT) + column * FRAGMENT_BYTES;
    rightShares[step % 2u][column] = loadWide(addresses[RIGHT] + offset, SHARE_BYTES);
  }
}

void multiplyShares(uint step) {
  LeftFragment lefts[OWN_ROWS];
  EACH(row, OWN_ROWS) FROM_SHARE(LEFT, lefts[row], leftShares[step][row])
  EACH(column, OWN_COLUMNS) {
    RightFragment other;
    FROM_SHARE(RIGHT, other, rightShares[step][column])
    EACH(row, OWN_ROWS) sums[row][column] = coopMatMulAdd(lefts[row], other, sums[row][column]);
  }
}

// It loads one step past the end of a panel, and does not use it.
void multiplyPacked() {
  uvec2 tiles = countTiles();
  uint matrix = productGroup() / (tiles.x * tiles.y);
  uint64_t addresses[2];
  uint terms = locate(matrix, addresses);
  if (terms == 0u) return;
  uvec2 tile = findTile(productGroup() % (tiles.x * tiles.y), tiles), own = ownFragment();
  addresses[LEFT] = findPanel(uint64_t(left), matrix, LEFT, tile.x) + own.x * FRAGMENT_BYTES;
  addresses[RIGHT] = findPanel(uint64_t(left), matrix, RIGHT, tile.y) + own.y * FRAGMENT_BYTES;
  clearSums();
  loadShares(addresses, 0u);
  [[dont_unroll]] for (uint term = 0u; term < terms; term += 2u * FRAGMENT_DEPTH) {
    loadShares(addresses, 1u);
    multiplyShares(0u);
    loadShares(addresses, 2u);
    multiplyShares(1u);
    addresses[LEFT] += 2u * stepBytes(LEFT);
    addresses[RIGHT] += 2u * stepBytes(RIGHT);
  }
  storeSums(matrix, tile);
}
