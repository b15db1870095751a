// compile-kernel SOURCE TARGET RULES: prints SOURCE's SPIR-V as the words of a C initialiser, and
// writes to RULES the make rules by which TARGET depends on what SOURCE includes.
#include <inttypes.h>
#include <shaderc/shaderc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  const char *target;
  FILE *file;
} Rules;

typedef struct {
  shaderc_include_result result;
  char path[1024];
} Include;

_Noreturn static void stop(const char *path) {
  perror(path);
  exit(EXIT_FAILURE);
}

static char *read_file(const char *path, size_t *length) {
  FILE *file = fopen(path, "rb");
  char *text = NULL;
  size_t capacity = 0;
  ssize_t count = file ? getdelim(&text, &capacity, '\0', file) : -1;
  if (count < 0) {
    stop(path);
  }
  fclose(file);
  *length = (size_t)count;
  return text;
}

static shaderc_include_result *include_open(void *data, const char *name, int type,
                                            const char *includer, size_t depth) {
  (void)type, (void)includer, (void)depth;
  const Rules *rules = data;
  Include *include = calloc(1, sizeof *include);
  if (!include) {
    stop(name);
  }
  snprintf(include->path, sizeof include->path, "shaders/%s", name);
  include->result.source_name = include->path;
  include->result.source_name_length = strlen(include->path);
  include->result.content = read_file(include->path, &include->result.content_length);
  fprintf(rules->file, "%s: %s\n%s:\n", rules->target, include->path, include->path);
  return &include->result;
}

static void include_close(void *data, shaderc_include_result *result) {
  (void)data;
  free((void *)result->content);
  free(result);
}

int main(int count, char **arguments) {
  if (count != 4) {
    fputs("usage: compile-kernel SOURCE TARGET RULES\n", stderr);
    return EXIT_FAILURE;
  }
  Rules rules = {.target = arguments[2], .file = fopen(arguments[3], "w")};
  if (!rules.file) {
    stop(arguments[3]);
  }
  shaderc_compile_options_t options = shaderc_compile_options_initialize();
  shaderc_compile_options_set_target_env(options, shaderc_target_env_vulkan,
                                         shaderc_env_version_vulkan_1_2);
  shaderc_compile_options_set_optimization_level(options, shaderc_optimization_level_performance);
  shaderc_compile_options_set_include_callbacks(options, include_open, include_close, &rules);

  size_t length = 0;
  char *source = read_file(arguments[1], &length);
  shaderc_compilation_result_t result =
      shaderc_compile_into_spv(shaderc_compiler_initialize(), source, length,
                               shaderc_compute_shader, arguments[1], "main", options);
  free(source);
  fputs(shaderc_result_get_error_message(result), stderr);

  const uint32_t *words = (const uint32_t *)shaderc_result_get_bytes(result);
  size_t word_count = shaderc_result_get_length(result) / sizeof *words;
  for (size_t index = 0; index < word_count; index++) {
    printf("0x%08" PRIx32 ",%c", words[index], index % 8 == 7 ? '\n' : ' ');
  }
  putchar('\n');
  return fclose(rules.file) == 0 && fflush(stdout) == 0 && word_count > 0 ? EXIT_SUCCESS
                                                                          : EXIT_FAILURE;
}
