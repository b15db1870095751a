// One pass of a fast Fourier transform, in Stockham's self-sorting order (Van Loan, "Computational
// Frameworks for the Fast Fourier Transform", 1992). It assumes nothing of the device, and has no
// loop.
//
// A workgroup transforms LINES lines of POINTS points, with LINE_THREADS threads for each. A short
// row is one line. A long one takes several passes, each of which is one stage of the same method
// with a radix of POINTS. lua/gpu/primitives/fft/stages.lua writes the macro STAGES from the
// radices of a line: threads keep points in registers, and only exchange them through shared
// memory.
//
// A line is read whole before any of it is written, so a pass that leaves each line where it was
// may run in place.
#version 460

#include "primitives/fft/points.glsl"

shared SLOT slots[SLOTS];

uint line, lane; // the thread's line within the workgroup, and its place among that line's threads
uint phase;      // which frequency of the earlier passes that line belongs to
bool isLive;     // the last workgroup may have lines to spare, which repeat the last one

// Neighbouring threads take neighbours in memory: along a line, or else across the lines.
void takeLine(bool across) {
  uint thread = gl_LocalInvocationIndex, first = groupNumber() * LINES;
  line = across ? thread % LINES : thread / LINE_THREADS;
  lane = across ? thread / LINES : thread % LINE_THREADS;
  isLive = line < lines - first;
  findLine(first + min(line, lines - first - 1u));
#if IS_SPLIT
  phase = IS_FIRST != 0 ? 0u : part % before;
#endif
}

#if IS_SPLIT
#define FETCH(place, further) fetch(part + (place + further) * parts, 0u)
#define DELIVER(place, further, point) \
  deliver((part - phase) * POINTS + phase + (place + further) * before, 0u, point)
#else
#define FETCH fetch
#define DELIVER deliver
#endif

// What joins this pass to the earlier ones, for a place of the line up to POINTS / share.
#define PASS_TWIDDLE(place, share) ROOT(phase * (place), before * POINTS, unit, share)

void main() {
  if (groupNumber() > (lines - 1u) / LINES) return;
  takeLine(SOURCE_ACROSS != 0);
  STAGES
}
