#include "os/system.h"

#include "os/stack.h"

#include <stdio.h>

#ifndef _WIN32
#include <pthread.h>
#include <signal.h>
#endif

typedef struct Call {
  Status (*function)(void *);
  void *argument;
  Status status;
  char message[MESSAGE_BYTES];
} Call;

// A failure's message belongs to its thread, so it is carried back by hand.
static void call_make(Call *call) {
  call->status = call->function(call->argument);
  snprintf(call->message, sizeof call->message, "%s", status_message());
}

#ifdef _WIN32

static DWORD WINAPI call_start(void *call) {
  call_make(call);
  return 0;
}

static bool call_on_thread(Call *call, size_t bytes) {
  HANDLE thread =
      CreateThread(NULL, bytes, call_start, call, STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
  if (thread) {
    WaitForSingleObject(thread, INFINITE);
    CloseHandle(thread);
  }
  return thread != NULL;
}

#else

static void *call_start(void *call) {
  call_make(call);
  return NULL;
}

// The thread starts with every signal blocked, so the host's handlers never run on it.
static bool call_on_thread(Call *call, size_t bytes) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) {
    return false;
  }
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread;
  bool started = pthread_attr_setstacksize(&attributes, bytes) == 0 &&
                 pthread_create(&thread, &attributes, call_start, call) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  pthread_attr_destroy(&attributes);
  if (started) {
    pthread_join(thread, NULL);
  }
  return started;
}

#endif

Status stack_run(size_t bytes, Status (*function)(void *), void *argument) {
  Call call = {.function = function, .argument = argument};
  if (!call_on_thread(&call, bytes)) {
    return fail(ERROR_MEMORY, "the host cannot start a thread with a stack of %zu MiB",
                bytes >> 20);
  }
  return call.status == OK ? OK : fail(call.status, "%s", call.message);
}
