#include "os/system.h"

#include "os/mapping.h"

#ifdef _WIN32

Status mapping_open(const char *path, Mapping *mapping) {
  *mapping = (Mapping){0};
  HANDLE file =
      CreateFileW(WIDE(path), GENERIC_READ, FILE_SHARE_READ, NULL, OPEN_EXISTING, 0, NULL);
  LARGE_INTEGER size;
  bool mapped = file != INVALID_HANDLE_VALUE && GetFileSizeEx(file, &size);
  if (mapped && size.QuadPart > 0) {
    HANDLE pages = CreateFileMappingA(file, NULL, PAGE_READONLY, 0, 0, NULL);
    mapping->data = pages ? MapViewOfFile(pages, FILE_MAP_READ, 0, 0, 0) : NULL;
    mapping->bytes = (uint64_t)size.QuadPart;
    mapped = mapping->data != NULL;
    CloseHandle(pages);
  }
  Status status = mapped ? OK : fail(ERROR_IO, "cannot map %s: error %lu", path, GetLastError());
  CloseHandle(file);
  return status;
}

// Unlocking pages that are not locked takes them out of the working set.
void mapping_forget(const Mapping *mapping) {
  VirtualUnlock(mapping->data, mapping->bytes);
}

void mapping_close(const Mapping *mapping) {
  if (mapping->data) {
    UnmapViewOfFile(mapping->data);
  }
}

#else

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static Status map_descriptor(int file, const char *path, Mapping *mapping) {
  struct stat facts;
  if (fstat(file, &facts) != 0 || !S_ISREG(facts.st_mode)) {
    return fail(ERROR_IO, "cannot map %s: it is not a regular file", path);
  }
  size_t bytes = (size_t)facts.st_size;
  void *data = bytes ? mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file, 0) : NULL;
  if (data == MAP_FAILED) { // NOLINT(performance-no-int-to-ptr)
    return fail(ERROR_IO, "cannot map %s: %s", path, strerror(errno));
  }
  *mapping = (Mapping){data, bytes};
  return OK;
}

Status mapping_open(const char *path, Mapping *mapping) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (file < 0) {
    return fail(ERROR_IO, "cannot open %s: %s", path, strerror(errno));
  }
  Status status = map_descriptor(file, path, mapping);
  close(file);
  return status;
}

void mapping_forget(const Mapping *mapping) {
  madvise(mapping->data, mapping->bytes, MADV_DONTNEED);
}

void mapping_close(const Mapping *mapping) {
  if (mapping->data) {
    munmap(mapping->data, mapping->bytes);
  }
}

#endif
