// For a driver that gives all the loops of a subgroup one budget of turns, as old lavapipe does. Once
// that is spent, each loop ends after its first turn. So a loop of two turns tells whether it was.
const uint gpu_IN_LOOPS = 0xfffffffcu; // in place of a parameter

void gpu_reportLoops(gpu_FaultRecord gpu_record, uint gpu_kernel) {
  uint gpu_two = min(gl_NumWorkGroups.z, 1u) + 1u, gpu_turns = 0u; // which no compiler can unroll
  [[dont_unroll]] while (gpu_turns < gpu_two) gpu_turns++;
  if (gpu_turns == gpu_two || !gpu_claimFault(gpu_record)) return;
  gpu_finishFault(gpu_record, gpu_kernel, gpu_IN_LOOPS, 0u);
}
