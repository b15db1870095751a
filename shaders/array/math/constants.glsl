// Written by bench/math_constants.py. Each series interpolates its function at Chebyshev nodes,
// which is close to the minimax polynomial, and has its coefficients rounded to the nearest. The
// members of a vector add up to its constant, and all but the last end in zero bits, so that their
// products with small integers are exact.

#if !defined(GPU_DOUBLE) && !defined(GPU_CONSTANTS_32)
#define GPU_CONSTANTS_32

const float GPU_LOG2_E_32 = 1.44269502;
const float GPU_TWO_PI_32 = 6.28318548;
const float GPU_TWO_OVER_PI_32 = 0.636619747;
const vec2 GPU_LN2_32 = vec2(
  0.693145752, 1.42860677e-06);
const vec2 GPU_LOG10_2_32 = vec2(
  0.301025391, 4.60503907e-06);
const vec2 GPU_INVERSE_LN2_32 = vec2(
  1.44287109, -0.000176052854);
const vec2 GPU_INVERSE_LN10_32 = vec2(
  0.434326172, -3.16899714e-05);
const vec2 GPU_TWO_THIRDS_32 = vec2(
  0.666666687, -1.98682155e-08);
const vec2 GPU_QUARTER_PI_32 = vec2(
  0.785398245, -8.14603425e-08);
// The integers that multiply the members of pi / 2 must stay below this.
const float GPU_NEAR_ANGLE_32 = 4096.00000;
const vec4 GPU_HALF_PI_32 = vec4(
  1.57080078, -4.47034836e-06, 1.58906914e-08, 2.56334407e-12);
// A zero word, and then the bits of 2 / pi.
const uint GPU_TWO_OVER_PI_BITS_32[] = {
  0x00000000u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u,
  0xf534ddc0u, 0xdb629599u, 0x3c439041u, 0xfe5163abu,
};

// (exp r - 1 - r) / r^2, for r from -0.348 to 0.349.
float gpu_expSeries(float r) {
  float sum = 0.000198989976;
  sum = fma(sum, r, 0.00139341445);
  sum = fma(sum, r, 0.00833330117);
  sum = fma(sum, r, 0.0416664593);
  sum = fma(sum, r, 0.166666672);
  sum = fma(sum, r, 0.500000000);
  return sum;
}

// (2 atanh s - 2 s - 2 s^3 / 3) / s^5, where z = s^2, for z from 0 to 0.0295.
float gpu_logSeries(float z) {
  float sum = 0.230499640;
  sum = fma(sum, z, 0.285621971);
  sum = fma(sum, z, 0.400000155);
  return sum;
}

// (sin r - r) / r^3, where z = r^2, for z from 0 to 0.62.
float gpu_sinSeries(float z) {
  float sum = 2.72483658e-06;
  sum = fma(sum, z, -0.000198400739);
  sum = fma(sum, z, 0.00833333191);
  sum = fma(sum, z, -0.166666672);
  return sum;
}

// (cos r - 1 + r^2 / 2) / r^4, where z = r^2, for z from 0 to 0.62.
float gpu_cosSeries(float z) {
  float sum = 2.45466545e-05;
  sum = fma(sum, z, -0.00138882967);
  sum = fma(sum, z, 0.0416666642);
  return sum;
}

// (atan t - t) / t^3, where z = t^2, for z from 0 to 0.25.
float gpu_atanSeries(float z) {
  float sum = 0.0422568582;
  sum = fma(sum, z, -0.0823550597);
  sum = fma(sum, z, 0.110068806);
  sum = fma(sum, z, -0.142798007);
  sum = fma(sum, z, 0.199998751);
  sum = fma(sum, z, -0.333333343);
  return sum;
}

// (asin t - t) / t^3, where z = t^2, for z from 0 to 0.25.
float gpu_asinSeries(float z) {
  float sum = 0.0336908475;
  sum = fma(sum, z, 0.0171492379);
  sum = fma(sum, z, 0.0311006624);
  sum = fma(sum, z, 0.0445994027);
  sum = fma(sum, z, 0.0750009418);
  sum = fma(sum, z, 0.166666657);
  return sum;
}

// erf x / x - 1, where z = x^2, for z from 0 to 1.
float gpu_erfSeries(float z) {
  float sum = 7.87587487e-05;
  sum = fma(sum, z, -0.000801686430);
  sum = fma(sum, z, 0.00518908724);
  sum = fma(sum, z, -0.0268542115);
  sum = fma(sum, z, 0.112835944);
  sum = fma(sum, z, -0.376126260);
  sum = fma(sum, z, 0.128379166);
  return sum;
}

// exp (x^2) erfc x, where u = (x - 2.5) / (x + 2.5), for u from -0.43 to 0.42.
float gpu_erfcSeries(float u) {
  float sum = 0.000822322152;
  sum = fma(sum, u, -0.00256251381);
  sum = fma(sum, u, -0.00398632791);
  sum = fma(sum, u, 0.0399135873);
  sum = fma(sum, u, -0.125033408);
  sum = fma(sum, u, 0.251713514);
  sum = fma(sum, u, -0.371736735);
  sum = fma(sum, u, 0.210806355);
  return sum;
}

#endif

#if defined(GPU_DOUBLE) && !defined(GPU_CONSTANTS_64)
#define GPU_CONSTANTS_64

const double GPU_LOG2_E_64 = 1.4426950408889634lf;
const double GPU_TWO_PI_64 = 6.283185307179586lf;
const double GPU_TWO_OVER_PI_64 = 0.6366197723675814lf;
const dvec2 GPU_LN2_64 = dvec2(
  0.6931471805598903lf, 5.497923018708371e-14lf);
const dvec2 GPU_LOG10_2_64 = dvec2(
  0.3010299956640665lf, -8.532344317057107e-14lf);
const dvec2 GPU_INVERSE_LN2_64 = dvec2(
  1.4426950514316559lf, -1.0542692476429138e-08lf);
const dvec2 GPU_INVERSE_LN10_64 = dvec2(
  0.4342944845557213lf, -2.6524694553078553e-09lf);
const dvec2 GPU_TWO_THIRDS_64 = dvec2(
  0.6666666666666666lf, 3.700743415417188e-17lf);
const dvec2 GPU_QUARTER_PI_64 = dvec2(
  0.7853981633974483lf, 3.061616997868383e-17lf);
// The integers that multiply the members of pi / 2 must stay below this.
const double GPU_NEAR_ANGLE_64 = 1048576.0lf;
const dvec4 GPU_HALF_PI_64 = dvec4(
  1.5707963267341256lf, 6.077105485502443e-11lf, -4.9789962508669555e-17lf, 3.5215598651832e-27lf);
// A zero word, and then the bits of 2 / pi.
const uint64_t GPU_TWO_OVER_PI_BITS_64[] = {
  0x0000000000000000ul, 0xa2f9836e4e441529ul, 0xfc2757d1f534ddc0ul, 0xdb6295993c439041ul,
  0xfe5163abdebbc561ul, 0xb7246e3a424dd2e0ul, 0x06492eea09d1921cul, 0xfe1deb1cb129a73eul,
  0xe88235f52ebb4484ul, 0xe99c7026b45f7e41ul, 0x3991d639835339f4ul, 0x9c845f8bbdf9283bul,
  0x1ff897ffde05980ful, 0xef2f118b5a0a6d1ful, 0x6d367ecf27cb09b7ul, 0x4f463f669e5fea2dul,
  0x7527bac7ebe5f17bul, 0x3d0739f78a5292eaul, 0x6bfb5fb11f8d5d08ul, 0x56033046fc7b6babul,
};

// (exp r - 1 - r) / r^2, for r from -0.348 to 0.349.
double gpu_expSeries(double r) {
  double sum = 2.092395348898085e-09lf;
  sum = fma(sum, r, 2.510580052394995e-08lf);
  sum = fma(sum, r, 2.755724845260829e-07lf);
  sum = fma(sum, r, 2.7557253989951483e-06lf);
  sum = fma(sum, r, 2.480158734919055e-05lf);
  sum = fma(sum, r, 0.0001984126987593899lf);
  sum = fma(sum, r, 0.001388888888887485lf);
  sum = fma(sum, r, 0.008333333333325813lf);
  sum = fma(sum, r, 0.04166666666666668lf);
  sum = fma(sum, r, 0.1666666666666667lf);
  sum = fma(sum, r, 0.5lf);
  return sum;
}

// (2 atanh s - 2 s - 2 s^3 / 3) / s^5, where z = s^2, for z from 0 to 0.0295.
double gpu_logSeries(double z) {
  double sum = 0.11725771221811145lf;
  sum = fma(sum, z, 0.11705988156500907lf);
  sum = fma(sum, z, 0.13334813971292003lf);
  sum = fma(sum, z, 0.15384594791762352lf);
  sum = fma(sum, z, 0.1818181833699257lf);
  sum = fma(sum, z, 0.2222222222164882lf);
  sum = fma(sum, z, 0.2857142857142938lf);
  sum = fma(sum, z, 0.4lf);
  return sum;
}

// (sin r - r) / r^3, where z = r^2, for z from 0 to 0.62.
double gpu_sinSeries(double z) {
  double sum = -7.586389554705215e-13lf;
  sum = fma(sum, z, 1.6058526388142101e-10lf);
  sum = fma(sum, z, -2.505210619936182e-08lf);
  sum = fma(sum, z, 2.7557319219243677e-06lf);
  sum = fma(sum, z, -0.0001984126984126494lf);
  sum = fma(sum, z, 0.008333333333333331lf);
  sum = fma(sum, z, -0.16666666666666666lf);
  return sum;
}

// (cos r - 1 + r^2 / 2) / r^4, where z = r^2, for z from 0 to 0.62.
double gpu_cosSeries(double z) {
  double sum = -1.138218421447753e-11lf;
  sum = fma(sum, z, 2.0876140031390975e-09lf);
  sum = fma(sum, z, -2.755731724172776e-07lf);
  sum = fma(sum, z, 2.48015872987077e-05lf);
  sum = fma(sum, z, -0.0013888888888887359lf);
  sum = fma(sum, z, 0.041666666666666664lf);
  return sum;
}

// (atan t - t) / t^3, where z = t^2, for z from 0 to 0.25.
double gpu_atanSeries(double z) {
  double sum = -0.009215792047089858lf;
  sum = fma(sum, z, 0.025006503566489507lf);
  sum = fma(sum, z, -0.03806653672057366lf);
  sum = fma(sum, z, 0.04628024868570153lf);
  sum = fma(sum, z, -0.05240099507994713lf);
  sum = fma(sum, z, 0.05879578429582425lf);
  sum = fma(sum, z, -0.06666435677235948lf);
  sum = fma(sum, z, 0.07692294712540285lf);
  sum = fma(sum, z, -0.09090908620322523lf);
  sum = fma(sum, z, 0.11111111100917376lf);
  sum = fma(sum, z, -0.14285714285599188lf);
  sum = fma(sum, z, 0.19999999999999488lf);
  sum = fma(sum, z, -0.3333333333333333lf);
  return sum;
}

// (asin t - t) / t^3, where z = t^2, for z from 0 to 0.25.
double gpu_asinSeries(double z) {
  double sum = 0.028757851367421566lf;
  sum = fma(sum, z, -0.014851887071247204lf);
  sum = fma(sum, z, 0.01740087944269402lf);
  sum = fma(sum, z, 0.005457506718640358lf);
  sum = fma(sum, z, 0.01032281435018578lf);
  sum = fma(sum, z, 0.011479177415184906lf);
  sum = fma(sum, z, 0.013971212973552933lf);
  sum = fma(sum, z, 0.017352392720869973lf);
  sum = fma(sum, z, 0.02237217294214989lf);
  sum = fma(sum, z, 0.030381944138531247lf);
  sum = fma(sum, z, 0.04464285714635543lf);
  sum = fma(sum, z, 0.07499999999998433lf);
  sum = fma(sum, z, 0.16666666666666669lf);
  return sum;
}

// erf x / x - 1, where z = x^2, for z from 0 to 1.
double gpu_erfSeries(double z) {
  double sum = -7.795898827002142e-10lf;
  sum = fma(sum, z, 1.3720064546777686e-08lf);
  sum = fma(sum, z, -1.6208483801871705e-07lf);
  sum = fma(sum, z, 1.6447424703317362e-06lf);
  sum = fma(sum, z, -1.492473690741966e-05lf);
  sum = fma(sum, z, 0.00012055294904839707lf);
  sum = fma(sum, z, -0.0008548325975389692lf);
  sum = fma(sum, z, 0.0052239776071164225lf);
  sum = fma(sum, z, -0.02686617064323777lf);
  sum = fma(sum, z, 0.11283791670945006lf);
  sum = fma(sum, z, -0.37612638903183543lf);
  sum = fma(sum, z, 0.12837916709551256lf);
  return sum;
}

// exp (x^2) erfc x, where u = (x - 2.5) / (x + 2.5), for u from -0.43 to 0.42.
double gpu_erfcSeries(double u) {
  double sum = -1.5776961386342677e-06lf;
  sum = fma(sum, u, -2.2289087902037833e-06lf);
  sum = fma(sum, u, 7.494509948343516e-06lf);
  sum = fma(sum, u, 1.8594703590481584e-05lf);
  sum = fma(sum, u, -3.41746641407333e-05lf);
  sum = fma(sum, u, -0.00012887442661702094lf);
  sum = fma(sum, u, 0.00022837986108773935lf);
  sum = fma(sum, u, 0.0008759152494369507lf);
  sum = fma(sum, u, -0.0026423659469654013lf);
  sum = fma(sum, u, -0.003993701158393779lf);
  sum = fma(sum, u, 0.03992253907536418lf);
  sum = fma(sum, u, -0.125033052378951lf);
  sum = fma(sum, u, 0.25171319321744945lf);
  sum = fma(sum, u, -0.3717367339489728lf);
  sum = fma(sum, u, 0.2108063640611436lf);
  return sum;
}

#endif
