// Turns on the system's own interfaces, which strict C hides. It must be included first.
#ifndef GPU_OS_SYSTEM_H
#define GPU_OS_SYSTEM_H

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
#elif !defined(_DEFAULT_SOURCE)
#define _DEFAULT_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif

#endif
