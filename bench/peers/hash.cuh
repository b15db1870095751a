// The inputs of bench/harness/data.lua, bit for bit. CuPy compiles this file too, so it includes
// nothing.

__host__ __device__ inline unsigned hash_at(unsigned position, unsigned salt) {
  unsigned bits = position + salt * 0x9e3779b9u;
  bits = (bits ^ (bits >> 16)) * 0x7feb352du;
  bits = (bits ^ (bits >> 15)) * 0x846ca68bu;
  return bits ^ (bits >> 16);
}

__host__ __device__ inline unsigned position_of(unsigned bits, unsigned salt) {
  bits = (bits ^ (bits >> 16)) * 0x43021123u;
  bits = (bits ^ (bits >> 15) ^ (bits >> 30)) * 0x1d69e2a5u;
  return (bits ^ (bits >> 16)) - salt * 0x9e3779b9u;
}

__host__ __device__ inline float real_at(unsigned position, unsigned salt) {
  return (float(hash_at(position, salt) >> 8) - 8388607.5f) / 1048576.0f;
}
