// A product whose operands pass through shared memory a slab at a time: a tile's rows or columns,
// by DEPTH of the inner axis. The next slab waits in registers while this one is multiplied.
//
// A slab keeps the order that its operand has in memory. It is lines of runs, which lie along the
// inner axis or across it, and it has zeros wherever it passes the operand's edge.
bool isAlong(uint side) {
  return side == LEFT ? LEFT_ALONG_INNER : RIGHT_ALONG_INNER;
}

uint linesOf(uint side) {
  return !isAlong(side) ? DEPTH : side == LEFT ? ROWS : COLUMNS;
}

uint runsInLine(uint side) {
  return (isAlong(side) ? DEPTH : side == LEFT ? ROWS : COLUMNS) / RUN;
}

uint pitchOf(uint side) {
  return runsInLine(side) + PADDING;
}

uint slabStart(uint side) {
  return side == LEFT || KERNEL == PACK ? 0u : linesOf(LEFT) * pitchOf(LEFT);
}

uint64_t lineBytes(uint side) {
  return isAlong(side) ? outerBytes(side) : innerBytes(side);
}

bool loadsRuns(uint side) {
  return side == LEFT ? LEFT_RUNS : RIGHT_RUNS;
}

uint64_t elementBytes(uint side) {
  return loadsRuns(side) ? LEFT_BYTES : isAlong(side) ? innerBytes(side) : outerBytes(side);
}

// An invocation moves the same run of several lines, which are this far apart.
uint linesApart(uint side) {
  return THREADS / runsInLine(side);
}

#define EACH_LOAD(load, side) EACH(load, (linesOf(side) + linesApart(side) - 1u) / linesApart(side))

const uint MOST_LOADS = ((ROWS > COLUMNS ? ROWS : COLUMNS) * DEPTH / RUN + THREADS - 1u) / THREADS;
Run fetched[2][MOST_LOADS];

uvec2 ownRun(uint side) {
  return uvec2(gl_LocalInvocationID.x / runsInLine(side), gl_LocalInvocationID.x % runsInLine(side));
}

// Where this invocation's first run lies, in the slab that starts at a row or column.
uint64_t findRun(uint side, uint64_t start, uint outer) {
  uvec2 own = ownRun(side);
  return start + outer * outerBytes(side) + own.x * lineBytes(side) +
         own.y * RUN * elementBytes(side);
}

Run loadRun(uint side, uint64_t address, uint count) {
  Run run = Run(0u);
  if (loadsRuns(side)) {
    if (count > 0u) run = Run(loadWide(address, RUN_BYTES));
  } else {
    EACH(item, RUN) {
      uint bits = 0u, byte = item * LEFT_BYTES;
      if (item < count) bits = loadUnit(address + item * elementBytes(side), LEFT_BYTES).x;
      run[byte / 4u] |= bits << byte % 4u * 8u;
    }
  }
  return run;
}

// The operand goes on for `outer` and `terms` from the slab's corner.
void fetch(uint side, uint64_t address, uint outer, uint terms) {
  uvec2 own = ownRun(side), room = isAlong(side) ? uvec2(outer, terms) : uvec2(terms, outer);
  uint count = room.y - min(room.y, own.y * RUN), lines = min(room.x, linesOf(side));
  EACH_LOAD(load, side) {
    uint line = load * linesApart(side);
    fetched[side][load] =
        loadRun(side, address + line * lineBytes(side), own.x + line < lines ? count : 0u);
  }
}

void stage(uint side) {
  uvec2 own = ownRun(side);
  if (linesApart(side) > linesOf(side) && own.x >= linesOf(side)) return;
  uint first = slabStart(side) + own.x * pitchOf(side) + own.y;
  EACH_LOAD(load, side) {
    staged[first + load * linesApart(side) * pitchOf(side)] = fetched[side][load];
  }
}

uint findFragment(uint side, uint fragment, uint step) {
  uint outer = fragment * (side == LEFT ? FRAGMENT_ROWS : FRAGMENT_COLUMNS);
  uint term = step * FRAGMENT_DEPTH;
  return slabStart(side) +
         (isAlong(side) ? outer * pitchOf(side) + term / RUN : term * pitchOf(side) + outer / RUN);
}

// The layout of a load must be a constant, so each has its own call.
#define LOAD_FRAGMENT(loaded, side, isRowMajor, fragment, step) \
  if (isRowMajor) { \
    coopMatLoad(loaded, staged, findFragment(side, fragment, step), pitchOf(side), \
                gl_CooperativeMatrixLayoutRowMajor); \
  } else { \
    coopMatLoad(loaded, staged, findFragment(side, fragment, step), pitchOf(side), \
                gl_CooperativeMatrixLayoutColumnMajor); \
  }

LeftFragment loadLeft(uint fragment, uint step) {
  LeftFragment loaded;
  LOAD_FRAGMENT(loaded, LEFT, LEFT_ALONG_INNER, fragment, step)
  return loaded;
}

RightFragment loadRight(uint fragment, uint step) {
  RightFragment loaded;
  LOAD_FRAGMENT(loaded, RIGHT, !RIGHT_ALONG_INNER, fragment, step)
  return loaded;
}

// Where the next slab to be fetched lies, and how far the operands go on from its corner.
struct Cursor {
  uint64_t left, right;
  uint rows, columns, terms;
};

void fetchNext(inout Cursor next) {
  fetch(LEFT, next.left, next.rows, next.terms);
  fetch(RIGHT, next.right, next.columns, next.terms);
  next.left += DEPTH * innerBytes(LEFT);
  next.right += DEPTH * innerBytes(RIGHT);
  next.terms -= min(next.terms, DEPTH);
}

void multiplySlab(inout Cursor next) {
  uvec2 own = ownFragment();
  stage(LEFT);
  stage(RIGHT);
  barrier();
  fetchNext(next);
  EACH(step, STEPS) {
    LeftFragment lefts[OWN_ROWS];
    EACH(row, OWN_ROWS) lefts[row] = loadLeft(own.x + row, step);
    EACH(column, OWN_COLUMNS) {
      RightFragment other = loadRight(own.y + column, step);
      EACH(row, OWN_ROWS) sums[row][column] = coopMatMulAdd(lefts[row], other, sums[row][column]);
    }
  }
  barrier();
}

void multiplySlabs() {
  uvec2 tiles = countTiles();
  uint matrix = productGroup() / (tiles.x * tiles.y);
  uint64_t starts[2];
  uint terms = locate(matrix, starts);
  if (terms == 0u) return;
  uvec2 tile = findTile(productGroup() % (tiles.x * tiles.y), tiles);
  uint top = tile.x * ROWS, first = tile.y * COLUMNS;
  Cursor next = {findRun(LEFT, starts[LEFT], top), findRun(RIGHT, starts[RIGHT], first), rows - top,
                 columns - first, terms};
  fetchNext(next);
  clearSums();
  [[dont_unroll]] for (uint term = 0u; term < terms; term += DEPTH) multiplySlab(next);
  storeSums(matrix, tile);
}
