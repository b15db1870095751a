// Complex arithmetic and roots of unity, in the precision of the type Complex, whose parts are
// Real.

#if COMPLEX_BYTES == 16
#define Real double
#else
#define Real float
#endif

#define TIMES(a, b) ((a).x * (b) + (a).y * Complex(-(b).y, (b).x))
#define CONJUGATE(a) Complex((a).x, -(a).y)

// The square of a root of unity. Where its angle is small, this loses far less than a product.
#define SQUARE(a) Complex(Real(1) - Real(2) * (a).y * (a).y, Real(2) * (a).y * (a).x)

// exp(-i angle) within about pi / 4 of 0, by Taylor's series. Vulkan's own `sin` and `cos` may be
// wrong from the 11th bit on, and take no doubles.
Complex turn(Real angle) {
  Real square = -angle * angle;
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
  return Complex(1, -angle) + Complex(square, -angle * square) * series;
}

// exp(-2 pi i k / n), for k <= n <= 2^31. `unit` is pi / (2 n), which the host works out because a
// device may divide poorly. Whole quarter turns are taken out in integers, which is exact even
// where they wrap.
Complex root(uint k, uint n, Real unit) {
  uint quarters = uint(float(k) * (float(unit) * 2.5464791) + 0.5); // 8 / pi
  Complex turned = turn(Real(int(4u * k - quarters * n)) * unit);
  turned = (quarters & 1u) != 0u ? Complex(turned.y, -turned.x) : turned;
  return (quarters & 2u) != 0u ? -turned : turned;
}

// The same for k < n / `share`, which must be a constant. A small angle has no quarter turns.
#define ROOT(k, n, unit, share) ((share) >= 8 ? turn(Real(4u * (k)) * (unit)) : root(k, n, unit))
