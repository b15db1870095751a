// An invocation notes its first failed assertion and runs on, since others may wait for it at a
// barrier. GPU_BAD_INDEX says whether it has used a bad index, which is then the likelier cause.
const uint gpu_OF_ASSERTION = 0xfffffffbu; // in place of a parameter

uint gpu_running = 0u; // the `i` of the body's present run
uint gpu_failedPlace = 0u, gpu_failedElement = 0u;

void gpu_assert(const bool gpu_holds) {
  bool gpu_isFirst = gpu_failedPlace == 0u && !(GPU_BAD_INDEX);
  if (!gpu_holds && gpu_isFirst) gpu_failedPlace = gpu_here + 1u, gpu_failedElement = gpu_running;
}

void gpu_reportAssertion(gpu_FaultRecord gpu_record, uint gpu_kernel) {
  if (gpu_failedPlace == 0u || !gpu_claimFault(gpu_record)) return;
  gpu_record.gpu_shape[0] = gpu_failedElement;
  gpu_record.gpu_shape[1] = gpu_failedPlace;
  gpu_finishFault(gpu_record, gpu_kernel, gpu_OF_ASSERTION, 0u);
}
