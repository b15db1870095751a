// Runs an algorithm over tiles of its input, and tells each team the total of all that comes before
// its elements. Scan, select and runs are all built on it. The algorithm defines, before this file:
//
//   Total nothing()                  the total of no elements
//   Total join(Total a, Total b)     of two adjacent stretches; it need only be associative
//
// and after it `runTeam`, which loads the team's ITEMS elements a lane, calls `totalBefore` once,
// and stores. PASS, whose values are in lanes.glsl, says how the totals travel between workgroups.
//
// In every pass the order of the joins follows from the length alone, so floats give the same bits
// on every run.

const uint TILE = THREADS * ITEMS;

// `first` is the position of the team's first element, and `left` is how many there are from there
// on, but at most one more than the team takes.
void runTeam(uint first, uint left);

// The join of each lane's total with those of the lanes below it (Kogge and Stone, 1973).
Total scanLanes(Total total) {
  [[unroll]] for (uint gap = 1u; gap < MOST_LANES; gap *= 2u) {
    Total below = fromLane(total, LANE - gap);
    if (LANE >= gap) total = join(below, total);
  }
  return total;
}

Total ofLanesBelow(Total scanned) {
  Total below = fromLane(scanned, LANE - 1u);
  return LANE > 0u ? below : nothing();
}

Total ofAllLanes(Total scanned) {
  return fromLane(scanned, LANES - 1u);
}

uint inputLength, tileCount, tile;

#if PASS == LOOK_BACK || PASS == TICKETS
#include "primitives/lookback.glsl"
#else
// Only the first team keeps these. They stay apart so that floats are not rounded against the
// larger one for each tile.
Total earlierShares, earlierTiles;

Total totalBeforeTile(Total own) {
  Total before = join(earlierShares, earlierTiles);
  earlierTiles = join(earlierTiles, own);
  return before;
}
#endif

shared Total teamTotals[THREADS / LEAST_LANES], teamPrefixes[THREADS / LEAST_LANES];
shared Total tilePrefix;

// One team turns the totals into prefixes, and gives the tile's total. Where there are more teams
// than lanes, a lane takes several in a row.
Total scanTeams() {
  uint each = divideUp(TEAMS, LANES), first = LANE * each;
  Total total = nothing();
  for (uint step = 0u; step < each; step++) {
    if (first + step < TEAMS) total = join(total, teamTotals[first + step]);
  }
  Total scanned = scanLanes(total);
  total = ofLanesBelow(scanned);
  for (uint step = 0u; step < each; step++) {
    if (first + step < TEAMS) {
      teamPrefixes[first + step] = total;
      total = join(total, teamTotals[first + step]);
    }
  }
  return ofAllLanes(scanned);
}

// Every invocation must call it, and the last lane of each team with the team's total.
Total totalBefore(Total ofTeam) {
  if (LANE == LANES - 1u) teamTotals[TEAM] = ofTeam;
  barrier();
  if (TEAM == 0u) {
    Total before = totalBeforeTile(scanTeams());
    if (LANE == LANES - 1u) tilePrefix = before;
  }
  barrier();
  return join(tilePrefix, teamPrefixes[TEAM]);
}

// True in just one invocation, for which the total before it and its own make the whole input's.
bool endsInput() {
  return tile == tileCount - 1u && TEAM == TEAMS - 1u && LANE == LANES - 1u;
}

// Lengths reach 2^32 - 1, so it subtracts where comparing positions could overflow.
void runTile() {
  uint offset = TEAM * LANES * ITEMS, left = inputLength - tile * TILE;
  runTeam(tile * TILE + offset, min(left - min(left, offset), LANES * ITEMS + 1u));
}

#if PASS == LOOK_BACK

// It assumes that workgroups start in the order of their numbers, as CUB does of NVIDIA's.
void runTiles() {
  tile = groupNumber();
  if (tile < tileCount) runTile();
}

#elif PASS == TICKETS

shared uint ticket;

// A tile's number is drawn only by a workgroup that is running, so all earlier tiles have started.
void runTiles() {
  if (gl_WorkGroupID.x >= tileCount) return;
  while (true) {
    if (gl_LocalInvocationIndex == 0u) ticket = atomicAdd(board.tickets, 1u);
    barrier();
    tile = ticket;
    if (tile >= tileCount) return;
    runTile();
    if (tileCount <= gl_NumWorkGroups.x) return;
  }
}

#else

layout(buffer_reference, buffer_reference_align = 16) buffer ShareTotals { Total at[]; };

void addEarlierShares(uint shares) {
  uint each = divideUp(shares, THREADS), first = (TEAM * LANES + LANE) * each;
  Total total = nothing();
  for (uint share = first; share < min(first + each, shares); share++) {
    total = join(total, ShareTotals(board).at[share]);
  }
  totalBefore(scanLanes(total));
  earlierShares = earlierTiles;
  earlierTiles = nothing();
}

void runTiles() {
  uint share = gl_WorkGroupID.x, each = divideUp(tileCount, gl_NumWorkGroups.x);
  uint first = share * each, end = min(first + each, tileCount);
  // No share needs the total of the last one.
  if ((PASS == TOTALS ? end : first) >= tileCount) return;
  earlierShares = earlierTiles = nothing();
  if (PASS == SHARES && share > 0u) addEarlierShares(share);
  for (tile = first; tile < end; tile++) runTile();
  if (PASS == TOTALS && TEAM == 0u && LANE == 0u) ShareTotals(board).at[share] = earlierTiles;
}

#endif

void main() {
  inputLength = LENGTH;
  // An empty input has a tile too, which writes the output's length.
  tileCount = max(divideUp(inputLength, TILE), 1u);
  runTiles();
}
