// Copies or fills a run of bytes, 16 an invocation. A source must be misaligned as the target is.
#version 460
#extension GL_GOOGLE_include_directive : require
#include "runtime/memory.glsl"

layout(local_size_x = 256) in;

layout(push_constant, scalar) uniform Arguments {
  uint64_t to, from, bytes; // with no `from`, the pattern is repeated
  uvec4 pattern;            // as it lies in each aligned 16 bytes
};

void moveByte(uint64_t offset) {
  uint place = uint(to + offset) % 16u;
  uvec4 words = pattern;
  uint word = place < 8u ? (place < 4u ? words.x : words.y) : (place < 12u ? words.z : words.w);
  uvec4 value = from != 0ul ? loadUnit(from + offset, 1u) : uvec4(word >> (place % 4u * 8u));
  storeUnit(to + offset, 1u, value);
}

void main() {
  uint64_t head = min(uint64_t(-uint(to) % 16u), bytes);
  uint64_t tail = head + ((bytes - head) & ~15ul);
  uint lane = gl_LocalInvocationID.x;
  uint64_t offset = head + (uint64_t(groupNumber()) * gl_WorkGroupSize.x + lane) * 16ul;
  if (offset < tail) {
    uvec4 value = pattern;
    // A GPU drops an address's low bits. Doing so here lets a CPU's tests see a misaligned source.
    if (from != 0ul) value = Bytes16((from + offset) & ~15ul).value;
    Bytes16(to + offset).value = value;
  }
  if (groupNumber() == 0u) {
    if (lane < head) moveByte(lane);
    if (tail + lane < bytes) moveByte(tail + lane);
  }
}
