// ThreadSanitizer does not follow mremap, and would take the earlier users of an address for rivals
// of LuaJIT's allocator. Refused, the allocator copies.
#include <stddef.h>
#include <sys/mman.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved
void *mremap(void *address, size_t old_size, size_t new_size, int flags, ...) {
  (void)address, (void)old_size, (void)new_size, (void)flags;
  return MAP_FAILED;
}
