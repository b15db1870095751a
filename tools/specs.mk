# The programs that the specs run, and the environment in which Lua finds this build.

SUPPORT_SOURCES := $(wildcard spec/support/*.c)
SUPPORT_LOADER := $(if $(filter %/loader.c,$(SUPPORT_SOURCES)),$(BUILD)/spec/loader/libvulkan.so.1)
SUPPORT_CUDA := $(if $(filter %/cuda.c,$(SUPPORT_SOURCES)),$(BUILD)/spec/cuda/libcuda.so.1)
SUPPORT_MODULES := $(patsubst spec/support/module_%.c,$(BUILD)/spec/%.so,\
  $(filter spec/support/module_%,$(SUPPORT_SOURCES)))
SUPPORT_PROGRAMS := $(patsubst spec/support/%.c,$(BUILD)/spec/%,\
  $(filter-out %/loader.c %/cuda.c spec/support/module_%,$(SUPPORT_SOURCES)))
FAILING_CORE := $(BUILD)/spec/failing/gpu/core.so
SPEC_INPUTS := $(call files,spec,*.h) $(wildcard csrc/base/*.h) $(CONFIG)/done
PRELOAD := $(if $(SANITIZE),$(abspath $(BUILD))/preload.so)

BUSTED ?= "$$(command -v busted)"
# Where the interpreter finds busted's modules. A semicolon stands for its default path.
BUSTED_PATH ?= ;
BUSTED_CPATH ?= ;
KERNEL_CACHE ?= $(BUILD)/cache
RUN_LUA = $(if $(SANITIZE),$(abspath $(BUILD))/lua,$(LUA))
LUA_ROOTS = $(CURDIR)/lua/?.lua;$(CURDIR)/lua/?/init.lua;$(abspath $(BUILD))/?.lua
VARIABLES = LUA_PATH=$(call quote,$(LUA_ROOTS);./?.lua;$(CURDIR)/?.lua;$(BUSTED_PATH)) \
  LUA_CPATH=$(call quote,$(abspath $(BUILD))/?.so;$(abspath $(BUILD))/spec/?.so;$(BUSTED_CPATH)) \
  LUA_GPU_CACHE=$(call quote,$(abspath $(KERNEL_CACHE))) \
  GPU_TEST_LUA=$(call quote,$(RUN_LUA)) GPU_TEST_BUILD=$(call quote,$(abspath $(BUILD)))
ENVIRONMENT = export $(VARIABLES);

.PHONY: test-build env

test-build: all $(SUPPORT_LOADER) $(SUPPORT_CUDA) $(SUPPORT_MODULES) $(SUPPORT_PROGRAMS) \
  $(FAILING_CORE)

env:
	@printf 'export %s\n' $(call quote,$(VARIABLES))

$(SUPPORT_LOADER): spec/support/loader.c $(SPEC_INPUTS)
$(SUPPORT_CUDA): spec/support/cuda.c $(SPEC_INPUTS)
$(SUPPORT_LOADER) $(SUPPORT_CUDA):
	$(call say,link)
	$(Q)$(COMPILE) -shared -Wl,-z,nodelete,-soname,$(@F) $(LDFLAGS) $< -ldl -o $(DRAFT) \
	  && $(PUBLISH)

$(FAILING_CORE): spec/support/failing/failing.c $(call objects,$(CORE_SOURCES)) $(CONFIG)/core.list
	$(call say,link)
	$(Q)$(COMPILE) $(MODULE_LDFLAGS) -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free \
	  $(LDFLAGS) $< $(filter %.o,$^) -ldl -lm -o $(DRAFT) && $(PUBLISH)

$(SUPPORT_MODULES): $(BUILD)/spec/%.so: spec/support/module_%.c $(SPEC_INPUTS)
	$(call say,link)
	$(Q)$(COMPILE) $(MODULE_LDFLAGS) $(LDFLAGS) $< -ldl -lm -o $(DRAFT) && $(PUBLISH)

$(SUPPORT_PROGRAMS): $(BUILD)/spec/%: spec/support/%.c $(SPEC_INPUTS) $(PRELOAD)
	$(call say,link)
	$(Q)$(COMPILE) -rdynamic $(LDFLAGS) $< $(if $(SANITIZE),tools/preload.c) \
	  $(call found,lua-libs) -ldl -lm -o $(DRAFT) && $(PUBLISH)

ifdef SANITIZE
all: $(BUILD)/lua

# GCC 12's leak checker misreads a module's thread-local storage at some addresses, and crashes,
# unless it leaves __tls_get_addr alone.
ASAN_DEFAULTS = allocator_may_return_null=1:intercept_tls_get_addr=0
VARIABLES += ASAN_OPTIONS=$(call quote,$(ASAN_DEFAULTS):$(ASAN_OPTIONS)) \
  UBSAN_OPTIONS=$(call quote,print_stacktrace=1:$(UBSAN_OPTIONS)) \
  LSAN_OPTIONS=$(call quote,print_suppressions=0:suppressions=$(CURDIR)/tools/leaks.supp)

$(PRELOAD): tools/preload.c $(CONFIG)/done
	$(call say,link)
	$(Q)$(filter-out $(SANITIZERS),$(COMPILE)) -shared $< -o $(DRAFT) && $(PUBLISH)

# The interpreter is not sanitized, so a script starts it with the sanitizer's runtime in place.
$(BUILD)/lua: $(PRELOAD)
	$(call say,write)
	$(Q)printf '#!/bin/sh\nLD_PRELOAD="%s %s" exec %s "$$@"\n' \
	  "$$($(CC) -print-file-name=libasan.so)" $(PRELOAD) "$$(command -v $(LUA))" >$(DRAFT) \
	  && chmod +x $(DRAFT) && $(PUBLISH)
endif
