// One term of a convolution, added to a sum.
Sum addProduct(Sum sum, Sum a, Sum b) {
#if RESULT_IS_COMPLEX
  return fma(a.yy, Sum(-b.y, b.x), fma(a.xx, b, sum));
#elif RESULT_IS_FLOAT
  return fma(a, b, sum);
#else
  return sum + a * b;
#endif
}
