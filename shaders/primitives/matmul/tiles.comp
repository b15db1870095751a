// A matrix product by tiles, blocked for shared memory and then for registers (Volkov and Demmel,
// "Benchmarking GPUs to tune dense linear algebra", 2008; Kerr et al., "CUTLASS", 2017).
//
// A workgroup makes ROWS by COLUMNS results, and an invocation OWN_ROWS by OWN_COLUMNS of them.
// They walk the inner axis in slabs of DEPTH, and fetch the next slab while they multiply this one.
// LEFT_ALONG_INNER and RIGHT_ALONG_INNER say along which axis each operand's elements are nearest,
// and VECTORS that every four of them load at once. It assumes nothing of subgroups, but is laid
// out to suit those of 32.
//
// OWN_ROWS and OWN_COLUMNS are multiples of 4, the invocations form whole blocks of 4 by 8, and
// they divide each side of a slab evenly into quads.
#version 460
#include "operands.glsl"

const uvec2 TILE = uvec2(ROWS, COLUMNS), OWN_QUADS = uvec2(OWN_ROWS, OWN_COLUMNS) / 4u;
const uvec2 GRID = TILE / 4u / OWN_QUADS;
const uint THREADS = GRID.x * GRID.y;
layout(local_size_x = THREADS) in;

const bvec2 ALONG_INNER = bvec2(LEFT_ALONG_INNER, RIGHT_ALONG_INNER);
const uvec2 FETCHES = TILE * DEPTH / 4u / THREADS;
const uint MAX_FETCHES = max(FETCHES.x, FETCHES.y), MAX_QUADS = max(OWN_QUADS.x, OWN_QUADS.y);

// A slab has a line of quads for each inner position: the left's, then the right's. The odd length
// spreads a column over the banks.
const uint LINE = (ROWS + COLUMNS) / 4u + 1u, SLAB = DEPTH * LINE;
const uvec2 LINE_START = uvec2(0u, ROWS / 4u);
#if SUM_BYTES == 8
// A read takes at most 16 bytes, so neighbours that read whole quads of 32 would meet in the banks.
// The halves of the quads lie in two planes instead, which start in different banks.
shared Pair planes[2][2u * SLAB + 2u];
#define READ_QUAD(at) Quad(planes[0][at], planes[1][at])
#define WRITE_QUAD(at, quad) planes[0][at] = quad.xy, planes[1][at] = quad.zw
#define SHARED_ITEM(at, outer) planes[outer / 2u % 2u][at][outer % 2u]
#else
shared Quad slabs[2u * SLAB];
#define READ_QUAD(at) slabs[at]
#define WRITE_QUAD(at, quad) slabs[at] = quad
#define SHARED_ITEM(at, outer) slabs[at][outer % 4u]
#endif

// By side: where each fetch reads next, how many outer neighbours it has, and what it last read.
uint64_t sources[2][MAX_FETCHES];
uint lastItems[2][MAX_FETCHES];
Quad fetched[2][MAX_FETCHES];
// Those of an even and of an odd inner position, so that one loads while the other is in use.
Quad factors[2][2][MAX_QUADS];
Quad sums[OWN_ROWS][OWN_QUADS.y];

// The outer and inner position in a slab of one of the quads that this invocation fetches.
uvec2 fetchPosition(uint side, uint fetch) {
  uint thread = gl_LocalInvocationID.x;
  if (ALONG_INNER[side]) {
    // Two neighbours fetch a whole sector of memory. More would meet in the banks.
    uint lines = min(THREADS / 2u, TILE[side]);
    uint across = THREADS / lines, rounds = TILE[side] / lines;
    return uvec2(thread / across + fetch % rounds * lines,
                 (thread % across + fetch / rounds * across) * 4u);
  }
  uint across = TILE[side] / 4u;
  return uvec2(thread % across * 4u, thread / across + fetch * (THREADS / across));
}

// Past the edge of a matrix, its last line is read again, for results that are never stored.
void aim(uint side, uint64_t start, uint corner) {
  uint last = (side == LEFT ? rows : columns) - 1u - corner;
  [[unroll]] for (uint fetch = 0u; fetch < FETCHES[side]; fetch++) {
    uvec2 position = fetchPosition(side, fetch);
    uint outer = min(position.x, ALONG_INNER[side] ? last : last & ~3u);
    sources[side][fetch] =
        start + (corner + outer) * outerBytes(side) + position.y * innerBytes(side);
    lastItems[side][fetch] = last - outer;
  }
}

// Unless the slab is `whole`, its inner positions from `depth` on are zero.
void fetchSlab(uint side, uint depth, bool whole) {
  [[unroll]] for (uint fetch = 0u; fetch < FETCHES[side]; fetch++) {
    uint64_t source = sources[side][fetch];
    uint position = fetchPosition(side, fetch).y;
    Quad quad = Quad(0);
#if VECTORS
    if (whole || position < depth) quad = loadQuad(side, source);
#else
    [[unroll]] for (uint item = 0u; item < 4u; item++) {
      bool inside = (whole || position + (ALONG_INNER[side] ? item : 0u) < depth) &&
                    (ALONG_INNER[side] || item <= lastItems[side][fetch]);
      uint64_t itemBytes = ALONG_INNER[side] ? innerBytes(side) : outerBytes(side);
      if (inside) quad[item] = loadOne(side, source + item * itemBytes);
    }
#endif
    fetched[side][fetch] = quad;
    sources[side][fetch] = source + depth * innerBytes(side);
  }
}

void shareSlab(uint side, uint slab) {
  [[unroll]] for (uint fetch = 0u; fetch < FETCHES[side]; fetch++) {
    uvec2 position = fetchPosition(side, fetch);
    uint at = slab + position.y * LINE + LINE_START[side] + position.x / 4u;
    if (ALONG_INNER[side]) {
      [[unroll]] for (uint item = 0u; item < 4u; item++) {
        SHARED_ITEM(at + item * LINE, position.x) = fetched[side][fetch][item];
      }
    } else {
      WRITE_QUAD(at, fetched[side][fetch]);
    }
  }
}

// This invocation's first quad on each side; its others follow at steps of GRID. Every 32
// invocations make a block of 4 by 8, in which close neighbours read the same quads.
uvec2 ownQuad() {
  uint thread = gl_LocalInvocationID.x, block = thread / 32u;
  uvec2 within = uvec2(thread & 1u | thread >> 3 & 2u, thread >> 1 & 7u);
  return uvec2(block / (GRID.y / 8u) * 4u, block % (GRID.y / 8u) * 8u) + within;
}

void readFactors(uint slab, uint position) {
  [[unroll]] for (uint side = 0u; side < 2u; side++) {
    uint first = slab + position * LINE + LINE_START[side] + ownQuad()[side];
    [[unroll]] for (uint quad = 0u; quad < MAX_QUADS; quad++) {
      if (quad < OWN_QUADS[side]) {
        factors[position % 2u][side][quad] = READ_QUAD(first + quad * GRID[side]);
      }
    }
  }
}

void multiplyFactors(uint position) {
  [[unroll]] for (uint row = 0u; row < OWN_ROWS; row++) {
    Sum factor = factors[position % 2u][LEFT][row / 4u][row % 4u];
    [[unroll]] for (uint quad = 0u; quad < OWN_QUADS.y; quad++) {
      Quad others = factors[position % 2u][RIGHT][quad];
      sums[row][quad] = multiplyAdd(Quad(factor), others, sums[row][quad]);
    }
  }
}

#ifdef SUBTRACTS
layout(buffer_reference, scalar, buffer_reference_align = 16) readonly buffer QuadIn { Quad value; };

// The first pass loads and the second stores, since a load would wait for any store before it.
void storeSums(uint matrix, uvec2 corner) {
  uvec2 room = uvec2(rows, columns) - corner;
  [[unroll]] for (uint pass = 0u; pass < 2u; pass++) {
    [[unroll]] for (uint place = 0u; place < OWN_ROWS * OWN_QUADS.y; place++) {
      uint own = place / OWN_QUADS.y, quad = place % OWN_QUADS.y;
      uint row = (ownQuad().x + own / 4u * GRID.x) * 4u + own % 4u;
      uint column = (ownQuad().y + quad * GRID.y) * 4u;
      // Past the edge, the tile's first line is loaded, so that no branch stands between the loads.
      uint64_t line = findResult(matrix, corner.x + (row < room.x ? row : 0u), corner.y);
#if RESULT_QUADS
      uint64_t address = uint64_t(result) + (line + (column < room.y ? column : 0u)) * SUM_BYTES;
      if (pass == 0u) sums[own][quad] = QuadIn(address).value - sums[own][quad];
      else if (row < room.x && column < room.y) QuadOut(address).value = sums[own][quad];
#else
      [[unroll]] for (uint item = 0u; item < 4u; item++) {
        bool inside = column + item < room.y;
        uint64_t index = line + findResult(0u, 0u, inside ? column + item : 0u);
        if (pass == 0u) sums[own][quad][item] = loadEarlier(index) - sums[own][quad][item];
        else if (row < room.x && inside) storeOne(index, sums[own][quad][item]);
      }
#endif
    }
  }
}
#else
void storeSums(uint matrix, uvec2 corner) {
  uvec2 room = uvec2(rows, columns) - corner;
  [[unroll]] for (uint own = 0u; own < OWN_ROWS; own++) {
    uint row = (ownQuad().x + own / 4u * GRID.x) * 4u + own % 4u;
    [[unroll]] for (uint quad = 0u; quad < OWN_QUADS.y; quad++) {
      uint column = (ownQuad().y + quad * GRID.y) * 4u;
      uint64_t index = (matrix * rows + corner.x + row) * columns + corner.y + column;
#if VECTORS && RESULT_BYTES == SUM_BYTES
      if (row < room.x && column < room.y) {
        QuadOut(uint64_t(result) + index * RESULT_BYTES).value = sums[own][quad];
      }
#else
      [[unroll]] for (uint item = 0u; item < 4u; item++) {
        if (row < room.x && column + item < room.y) storeOne(index + item, sums[own][quad][item]);
      }
#endif
    }
  }
}
#endif

void main() {
  uvec2 tiles = uvec2(divideUp(rows, ROWS), divideUp(columns, COLUMNS));
  uint matrix = productGroup() / (tiles.x * tiles.y);
  uvec2 corner = findTile(productGroup() % (tiles.x * tiles.y), tiles) * TILE;
  uint64_t starts[2];
  uint terms = locate(matrix, starts);
  if (terms == 0u) return;
  aim(LEFT, starts[LEFT], corner.x);
  aim(RIGHT, starts[RIGHT], corner.y);
  [[unroll]] for (uint own = 0u; own < OWN_ROWS * OWN_QUADS.y; own++) {
    sums[own / OWN_QUADS.y][own % OWN_QUADS.y] = Quad(0);
  }

  // The short slab goes first, so that the loop checks no bounds.
  fetchSlab(LEFT, (terms - 1u) % DEPTH + 1u, false);
  fetchSlab(RIGHT, (terms - 1u) % DEPTH + 1u, false);
  uint slab = 0u;
  shareSlab(LEFT, slab);
  shareSlab(RIGHT, slab);
  barrier();
  readFactors(slab, 0u);
  for (uint remaining = divideUp(terms, DEPTH); remaining > 0u; remaining--) {
    if (remaining > 1u) {
      fetchSlab(LEFT, DEPTH, true);
      fetchSlab(RIGHT, DEPTH, true);
    }
    [[unroll]] for (uint position = 0u; position < DEPTH; position++) {
      // The slabs swap one position early, so that its products hide the next slab's first read.
      if (position == DEPTH - 1u) {
        slab ^= SLAB;
        shareSlab(LEFT, slab);
        shareSlab(RIGHT, slab);
        barrier();
      }
      readFactors(slab, (position + 1u) % DEPTH);
      multiplyFactors(position);
    }
  }
  storeSums(matrix, corner);
}
