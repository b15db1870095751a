// The check on the indices of GLSL's own arrays, vectors and matrices in a body. It is as short as
// can be, since it stands in inner loops, and csrc/compiler/guard.c adds its calls.
const uint gpu_IN_ARRAY = 0xfffffffeu; // in place of a parameter

// The site is a constant at each call: the place and the length, or else the top bit and a length
// that leaves no room for the place.
uint gpu_strayIndex = 0u, gpu_straySite = 0u;

uint gpu_within(const uint gpu_given, const uint gpu_length) {
  bool gpu_good = gpu_given < gpu_length;
  uint gpu_site = (gpu_length <= 0xffffu ? gpu_here : 0x80000000u) | gpu_length;
  gpu_strayIndex = gpu_good ? gpu_strayIndex : gpu_given;
  gpu_straySite = gpu_good ? gpu_straySite : gpu_site;
  return gpu_good ? gpu_given : 0u;
}

void gpu_reportStray(gpu_FaultRecord gpu_record, uint gpu_kernel) {
  gpu_within(0u, 1u); // or glslang would drop it
  if (gpu_straySite == 0u || !gpu_claimFault(gpu_record)) return;
  gpu_record.gpu_index[0] = int(gpu_strayIndex);
  gpu_record.gpu_shape[0] = gpu_straySite & (int(gpu_straySite) < 0 ? 0x7fffffffu : 0xffffu);
  gpu_record.gpu_shape[1] = gpu_straySite;
  gpu_finishFault(gpu_record, gpu_kernel, gpu_IN_ARRAY, 1u);
}
