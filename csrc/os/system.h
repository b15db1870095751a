// Turns on the system's own interfaces, which strict C hides. It must be included first.
#ifndef GPU_OS_SYSTEM_H
#define GPU_OS_SYSTEM_H

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#undef ERROR_BUSY // also the name of a Status

enum { PATH_UNITS = 4096 };

// Windows takes paths in UTF-16.
// A path that cannot be converted becomes the empty one, which names nothing.
static inline const wchar_t *widen(const char *path, wchar_t *wide) {
  return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, PATH_UNITS) ? wide
                                                                                        : L"";
}

#define WIDE(path) widen(path, (wchar_t[PATH_UNITS]){0})
#elif !defined(_GNU_SOURCE)
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif

#endif
