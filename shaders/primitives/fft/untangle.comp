// The step between the spectrum of a real row and the transform of its pairs, for rows whose pass
// cannot take it along; see `untangle` in points.glsl. It assumes nothing of the device.
//
// A thread takes one line, which here is a point and its mirror image.
#version 460

#include "primitives/fft/points.glsl"

void main() {
  uint first = groupNumber() * THREADS, middle = period / 2u;
  if (groupNumber() > (lines - 1u) / THREADS || gl_LocalInvocationIndex >= lines - first) return;
  findLine(first + gl_LocalInvocationIndex);
  // The transform of the pairs repeats after `middle` points. The spectrum has one more.
  Complex low = fetch(part, 0u);
  Complex high = fetch(part == 0u && IS_INVERSE == 0 ? 0u : middle - part, 0u);
  if (IS_INVERSE != 0 && part == 0u) low.y = high.y = Real(0);
  untangle(low, high, root(part, period, unit));
  deliver(part, 0u, low);
  if (IS_INVERSE == 0 || part > 0u) deliver(middle - part, 0u, high);
}
