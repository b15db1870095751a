// Uses each of the three shader libraries. A way of linking them counts only if this runs.
#include <shaderc/shaderc.h>
#include <spirv-tools/libspirv.h>
#include <spirv_cross_c.h>

int main(void) {
  static const char source[] = "#version 450\nlayout(local_size_x = 1) in;\nvoid main() {}\n";
  shaderc_compilation_result_t result =
      shaderc_compile_into_spv(shaderc_compiler_initialize(), source, sizeof source - 1,
                               shaderc_compute_shader, "probe", "main", NULL);
  const uint32_t *words = (const uint32_t *)shaderc_result_get_bytes(result);
  size_t count = shaderc_result_get_length(result) / sizeof *words;
  spvc_context reflector = NULL;
  spvc_parsed_ir parsed = NULL;
  return count == 0 ||
         spvValidateBinary(spvContextCreate(SPV_ENV_VULKAN_1_2), words, count, NULL) != 0 ||
         spvc_context_create(&reflector) != SPVC_SUCCESS ||
         spvc_context_parse_spirv(reflector, words, count, &parsed) != SPVC_SUCCESS;
}
