// Complex arithmetic and roots of unity, in the precision of the type Complex, whose parts are Real.

#if COMPLEX_BYTES == 16
#define Real double
#else
#define Real float
#endif

#define TIMES(a, b) ((a).x * (b) + (a).y * Complex(-(b).y, (b).x))
#define CONJUGATE(a) Complex((a).x, -(a).y)

// exp(-2 pi i k / n), for k <= n <= 2^31. `unit` is pi / (2 n), which the host works out because a
// device may divide poorly. Vulkan's own `sin` and `cos` may be wrong from the 11th bit on.
//
// Whole quarter turns are taken from the fraction in integers, which is exact even where they wrap.
// That leaves an angle within about pi / 4, for which Taylor's series is short.
Complex root(uint k, uint n, Real unit) {
  uint quarters = uint(float(k) * (float(unit) * 2.5464791) + 0.5); // 8 / pi
  Real angle = Real(int(4u * k - quarters * n)) * unit, square = -angle * angle;
#if COMPLEX_BYTES == 16
  Complex series = 1.0lf / Complex(20922789888000.0lf, 355687428096000.0lf);
  series = series * square + 1.0lf / Complex(87178291200.0lf, 1307674368000.0lf);
  series = series * square + 1.0lf / Complex(479001600, 6227020800.0lf);
  series = series * square + 1.0lf / Complex(3628800, 39916800);
  series = series * square + 1.0lf / Complex(40320, 362880);
#else
  Complex series = Complex(square * (1.0 / 3628800.0) + 1.0 / 40320.0, 1.0 / 362880.0);
#endif
  series = series * square + Real(1) / Complex(720, 5040);
  series = series * square + Real(1) / Complex(24, 120);
  series = series * square + Real(1) / Complex(2, 6);
  Complex turned = Complex(1, -angle) + Complex(square, -angle * square) * series;
  turned = (quarters & 1u) != 0u ? Complex(turned.y, -turned.x) : turned;
  return (quarters & 2u) != 0u ? -turned : turned;
}
