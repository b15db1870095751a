// A body's random numbers. Philox's counter holds the element's position, how many blocks it has
// taken, and the number of the launch's sequence (see csrc/runtime/draw.h). So no number depends on
// how elements are shared among invocations. The key is a constant, which the compiler folds.
#define philox gpu_philox
#include "array/philox.glsl"
#undef philox

layout(buffer_reference, buffer_reference_align = 8) readonly buffer gpu_Base { uint64_t gpu_first; };

uint64_t gpu_findSequence() {
  uint64_t gpu_number = gpu_push.gpu_sequence, gpu_address = gpu_push.gpu_base & ~1ul;
  if (gpu_address != gpu_push.gpu_base) gpu_number += gpu_Base(gpu_address).gpu_first;
  return gpu_number;
}

uint64_t gpu_sequence = gpu_findSequence();
uvec4 gpu_counter, gpu_block;
uint gpu_unused; // words of the block
float gpu_spareNormal;
bool gpu_hasSpare;

// Comes before each run of the body.
void gpu_startRandom(uint gpu_position) {
  gpu_counter = uvec4(gpu_position, 0u, unpackUint2x32(gpu_sequence));
  gpu_unused = 0u, gpu_hasSpare = false;
}

uint gpu_randomBits() {
  if (gpu_unused == 0u) {
    gpu_block = gpu_philox(gpu_counter, uvec2(0x243f6a88u, 0x85a308d3u)); // the digits of pi
    gpu_counter.y++, gpu_unused = 4u;
  }
  uint gpu_word = gpu_block.x;
  gpu_block = gpu_block.yzwx, gpu_unused--;
  return gpu_word;
}

float gpu_random() { return float(gpu_randomBits() >> 8) * (1.0 / 16777216.0); }

// Two words make two deviates (Box and Muller, "A note on the generation of random normal deviates",
// 1958). GLSL's `log` may err to above zero near 1, and its `cos` is accurate only from -pi to pi.
float gpu_randomNormal() {
  float gpu_deviate = gpu_spareNormal;
  if (!gpu_hasSpare) {
    float gpu_chance = float(gpu_randomBits() | 1u) * (1.0 / 4294967296.0);
    float gpu_radius = sqrt(max(-2.0 * log(gpu_chance), 0.0));
    float gpu_angle = (gpu_random() - 0.5) * 6.283185307179586;
    gpu_deviate = gpu_radius * cos(gpu_angle), gpu_spareNormal = gpu_radius * sin(gpu_angle);
  }
  gpu_hasSpare = !gpu_hasSpare;
  return gpu_deviate;
}
