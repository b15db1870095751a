// The check on the indices of GLSL's own arrays, vectors and matrices in a body. It is as short as
// can be, since it stands in inner loops, and csrc/compiler/guard.c adds its calls.
const uint gpu_IN_ARRAY = 0xfffffffeu; // in place of a parameter

uint gpu_strayIndex = 0u, gpu_strayLength = 0u;

uint gpu_within(const uint64_t gpu_given, const uint64_t gpu_length) {
  bool gpu_good = gpu_given < gpu_length;
  if (!gpu_good) gpu_strayIndex = uint(gpu_given), gpu_strayLength = uint(gpu_length);
  return gpu_good ? uint(gpu_given) : 0u;
}

void gpu_reportStray(gpu_FaultRecord gpu_record, uint gpu_kernel) {
  gpu_within(0ul, 1ul); // or glslang would drop it
  if (gpu_strayLength == 0u || !gpu_claimFault(gpu_record)) return;
  gpu_record.gpu_index[0] = int(gpu_strayIndex);
  gpu_record.gpu_shape[0] = gpu_strayLength;
  gpu_finishFault(gpu_record, gpu_kernel, gpu_IN_ARRAY, 1u);
}
