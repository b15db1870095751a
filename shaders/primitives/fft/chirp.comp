// The chirp exp(-pi i k^2 / n) of Bluestein's method ("A linear filtering approach to the
// computation of discrete Fourier transform", 1970), for -n < k < n, laid around a circle of
// `padded` points with zeros between its ends. It assumes nothing of the device.
#version 460

#include "primitives/fft/roots.glsl"

layout(local_size_x = THREADS) in;

layout(push_constant, scalar) uniform Arguments {
  ComplexOut target;
  Real unit; // as `root` takes it, for 2 n
  uint n, padded;
};

void main() {
  uint place = groupNumber() * THREADS + gl_LocalInvocationIndex;
  if (place >= padded) return;
  uint k = min(place, padded - place);
  Complex chirp = root(uint(uint64_t(k) * k % (2u * n)), 2u * n, unit);
  storeComplex(target, place, k < n ? chirp : Complex(0));
}
