// The angle of a point, with the special cases of C99. Reflections bring it into the first octant,
// and atan t = pi / 4 + atan ((t - 1) / (t + 1)) brings its tangent below a half.
#include "divide.glsl"

#if defined(GPU_DOUBLE) && !defined(GPU_ATAN2_64) || !defined(GPU_DOUBLE) && !defined(GPU_ATAN2_32)
#ifdef GPU_DOUBLE
#define GPU_ATAN2_64
#else
#define GPU_ATAN2_32
#endif

gpu_Real gpu_atan2(gpu_Real y, gpu_Real x) {
  gpu_Bits rise = gpu_magnitude(y), run = gpu_magnitude(x);
  gpu_Real t = gpu_divide(gpu_fromBits(min(rise, run)), gpu_fromBits(max(rise, run)));
  t = rise == 0 ? 0.0 : rise == run ? 1.0 : t;
  precise gpu_Real below = t - 1.0, above = t + 1.0;
  int octants = t > 0.5 ? 1 : 0;
  t = t > 0.5 ? gpu_quotient(below, above) : t;
  gpu_Real z = t * t;
  precise gpu_Real angle = t + t * z * gpu_atanSeries(z);

  octants = rise > run ? 2 - octants : octants;
  octants = gpu_hasSign(x) ? 4 - octants : octants;
  angle = gpu_negateIf(rise > run != gpu_hasSign(x), angle);
  angle = octants * GPU_CONSTANT(QUARTER_PI).x + (angle + octants * GPU_CONSTANT(QUARTER_PI).y);
  return isnan(x) || isnan(y) ? GPU_NAN : gpu_negateIf(gpu_hasSign(y), angle);
}

#endif
