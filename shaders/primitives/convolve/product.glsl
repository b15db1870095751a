// One term of a convolution, added to a sum. It is a macro, since a thousand calls are slow to inline.
#if RESULT_IS_COMPLEX
#define ADD_PRODUCT(sum, a, b) fma(a.yy, Sum(-b.y, b.x), fma(a.xx, b, sum))
#elif RESULT_IS_FLOAT
#define ADD_PRODUCT(sum, a, b) fma(a, b, sum)
#else
#define ADD_PRODUCT(sum, a, b) (sum + a * b)
#endif
