#include "os/child.h"

#ifndef _WIN32

#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/arithmetic.h"

// macOS lacks both of these flags.
#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
extern char **environ;
#endif

Status child_find(const char *name, char **path) {
  static const char here;
  Dl_info module;
  char *own = dladdr(&here, &module) ? realpath(module.dli_fname, NULL) : NULL;
  int made = own ? asprintf(path, "%.*s/%s", (int)(strrchr(own, '/') - own), own, name) : -1;
  free(own);
  if (made >= 0 && access(*path, X_OK) == 0) {
    return OK;
  }
  if (made >= 0) {
    free(*path);
  }
  *path = NULL;
  return fail(ERROR_UNAVAILABLE, "the program %s is not installed beside its module", name);
}

static int spawn(const char *path, int channel, pid_t *child) {
  posix_spawn_file_actions_t actions;
  int error = posix_spawn_file_actions_init(&actions);
  if (error) {
    return error;
  }
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO && !error; stream++) {
    error = posix_spawn_file_actions_adddup2(&actions, channel, stream);
  }
  char *const arguments[] = {(char *)path, NULL};
  error = error ? error : posix_spawn(child, path, &actions, NULL, arguments, environ);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Sends the input and collects the output. The channel is a socket, since writing to a pipe whose
// reader has crashed would raise SIGPIPE in the host.
static void converse(int channel, const char *input, size_t bytes, ChildOutput *output) {
  ssize_t moved = 0;
  for (size_t sent = 0; sent < bytes && (moved >= 0 || errno == EINTR);) {
    moved = send(channel, input + sent, bytes - sent, MSG_NOSIGNAL);
    sent += moved > 0 ? (size_t)moved : 0;
  }
  *output = (ChildOutput){0};
  char piece[1024];
  for (size_t kept = 0;
       (moved = read(channel, piece, sizeof piece)) > 0 || (moved < 0 && errno == EINTR);) {
    if (moved > 0) {
      size_t fitting = least((size_t)moved, sizeof output->start - 1 - kept);
      memcpy(output->start + kept, piece, fitting);
      kept += fitting;
      output->last = piece[moved - 1];
    }
  }
}

Status child_run(const char *path, const void *input, size_t bytes, ChildOutput *output) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0) {
    return fail(ERROR_IO, "cannot run %s: %s", path, strerror(errno));
  }
  pid_t child;
  int error = spawn(path, ends[1], &child);
  close(ends[1]);
  if (!error) {
    converse(ends[0], input, bytes, output);
    while (waitpid(child, NULL, 0) < 0 && errno == EINTR) {
    }
  }
  close(ends[0]);
  return error ? fail(ERROR_IO, "cannot run %s: %s", path, strerror(error)) : OK;
}

#endif
