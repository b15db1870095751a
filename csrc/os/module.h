// What makes a shared library a Lua module on each system.
#ifndef GPU_OS_MODULE_H
#define GPU_OS_MODULE_H

// Marks the one function that a module exports.
#ifdef _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

#endif
