#include "compiler/job.h"

#include "compiler/declarations.h"
#include "compiler/descriptors.h"
#include "compiler/folding.h"
#include "compiler/foreign.h"
#include "compiler/hlsl.h"
#include "compiler/opengl.h"
#include "compiler/patch.h"
#include "compiler/print.h"
#include "compiler/reflect.h"
#include "os/stack.h"

#include <stdio.h>
#include <string.h>

// The compilers recurse as deep as their input nests. This holds the deepest that the limits allow.
enum { STACK_BYTES = 256 << 20 };

typedef struct Scratch {
  Job *job;
  Bytes text, marked, facts, entry, unfolded;
} Scratch;

static Status compile_text(Job *job, const Bytes *text, bool optimize) {
  TRY(bytes_status(text));
  Source source = {.name = job->source->name, .text = text->data, .size = text->size};
  source.has_lines = job->form == FORM_BODY && *job->parameters; // the library's bodies give none
  return glsl_compile(&source, optimize, &job->spirv);
}

static Status compile_body(Job *job, Scratch *scratch) {
  Status status = declarations_mark(&scratch->text, job->parameters, &scratch->marked);
  if (status == OK) {
    status = compile_text(job, &scratch->marked, false);
  }
  if (status != OK) {
    // A mistake is told of the text that the user wrote. The compiler speaks first, since in text
    // that is not GLSL any two names side by side look like a declaration.
    TRY(glsl_compile(job->source, false, &job->spirv));
    return status;
  }
  TRY(patch_module(&job->spirv, job->floats, &scratch->facts));
  TRY(reflect(&job->spirv, NULL, true, &job->reflection));
  bytes_append(&job->reflection, scratch->facts.data, scratch->facts.size);
  TRY(bytes_status(&scratch->facts));
  return bytes_status(&job->reflection);
}

// Our own shaders are validated by their tests, so no time is spent on that here.
static Status compile_library(Job *job, Scratch *scratch) {
  TRY(compile_text(job, &scratch->text, false));
  TRY(reflect(&job->spirv, NULL, false, &job->named_reflection));
  job->spirv.size = 0;
  bytes_append(&scratch->text, FLOATS_REQUEST, strlen(FLOATS_REQUEST));
  TRY(compile_text(job, &scratch->text, true));
  TRY(patch_module(&job->spirv, job->floats, NULL));
  return reflect(&job->spirv, NULL, false, &job->reflection);
}

// What needs no translating is compiled as the user wrote it.
static Status compile_translated(Job *job, Source source, const Bytes *translated) {
  if (translated->size > 0) {
    source.text = translated->data;
    source.size = translated->size;
  }
  return glsl_compile(&source, false, &job->spirv);
}

static Status compile_hlsl(Job *job, Scratch *scratch) {
  Source source = *job->source;
  source.hlsl_entry = "main";
  TRY(glsl_preprocess(&source, &scratch->text));
  TRY(hlsl_choose_entry(&scratch->text, job->entrypoint, &scratch->entry));
  TRY(hlsl_translate(&scratch->text, &scratch->marked));
  const Bytes *text = scratch->marked.size > 0 ? &scratch->marked : &scratch->text;
  TRY(folding_prevent(text, &scratch->unfolded));
  text = scratch->unfolded.size > 0 ? &scratch->unfolded : text;
  source.hlsl_entry = scratch->entry.data;
  TRY(compile_translated(job, source, text == &scratch->text ? &scratch->marked : text));
  TRY(hlsl_correct(&job->spirv));
  return hlsl_check_products(source, text, &job->spirv);
}

// The parameters of a shader that prints are those that it had before it gained a push constant.
static Status lower_printing(Job *job) {
  job->named_reflection = job->reflection;
  job->reflection = (Bytes){0};
  TRY(print_lower(&job->spirv, job->entrypoint, NULL, &job->named_reflection));
  return reflect(&job->spirv, job->entrypoint, true, &job->reflection);
}

static Status compile(void *argument) {
  Scratch *scratch = argument;
  Job *job = scratch->job;
  Origin origin = ORIGIN_SPIRV;
  if (job->form == FORM_HLSL) {
    origin = ORIGIN_HLSL;
    TRY(compile_hlsl(job, scratch));
  } else if (job->source) {
    origin = ORIGIN_GLSL;
    TRY(glsl_preprocess(job->source, &scratch->text));
    if (job->form != FORM_PLAIN) {
      return job->form == FORM_BODY ? compile_body(job, scratch) : compile_library(job, scratch);
    }
    TRY(opengl_translate(&scratch->text, &scratch->marked));
    TRY(compile_translated(job, *job->source, &scratch->marked));
  }
  TRY(bytes_status(&job->spirv));
  TRY(foreign_adapt(&job->spirv, job->entrypoint, origin, &job->reflection));
  TRY(descriptors_confine(&job->spirv, job->entrypoint));
  TRY(reflect(&job->spirv, job->entrypoint, false, &job->reflection));
  return print_is_used(&job->spirv) ? lower_printing(job) : OK;
}

void job_run(Runnable *runnable) {
  Job *job = CONTAINER(runnable, Job, runnable);
  Scratch scratch = {.job = job};
  job->status = stack_run(STACK_BYTES, compile, &scratch);
  snprintf(job->message, sizeof job->message, "%s", status_message());
  bytes_free(&scratch.text);
  bytes_free(&scratch.marked);
  bytes_free(&scratch.facts);
  bytes_free(&scratch.entry);
  bytes_free(&scratch.unfolded);
}

void job_clear(Job *job) {
  bytes_free(&job->spirv);
  bytes_free(&job->reflection);
  bytes_free(&job->named_reflection);
}
