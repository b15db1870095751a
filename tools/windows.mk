# Cross-compiles gpu/core.dll for LuaJIT on Windows, and checks that the compiler module compiles.

MINGW ?= x86_64-w64-mingw32
WINDOWS := $(BUILD)/windows
SYSTEM_HEADERS = vulkan vk_video xxhash.h shaderc spirv-tools
WINDOWS_COMPILE = $(MINGW)-gcc $(LANGUAGE) $(call found,cflags) -isystem $(WINDOWS)/include \
  $(WARNINGS) -O1

.PHONY: windows

# The rest of /usr/include is for Linux. Lua's DLL has the same functions as its library here, so
# that gives the import library.
windows: $(CONFIG)/done $(KERNELS)
	@mkdir -p $(WINDOWS)/include $(WINDOWS)/gpu
	$(Q)ln -sf $(addprefix /usr/include/,$(SYSTEM_HEADERS)) $(WINDOWS)/include
	$(Q){ echo EXPORTS && nm -Dj --defined-only "$$($(CC) -print-file-name=libluajit-5.1.so)"; } \
	  >$(WINDOWS)/lua51.def
	$(Q)$(MINGW)-dlltool -d $(WINDOWS)/lua51.def -D lua51.dll -l $(WINDOWS)/liblua51.a
	$(Q)$(WINDOWS_COMPILE) -fsyntax-only $(COMPILER_SOURCES)
	@echo "  link $(WINDOWS)/gpu/core.dll"
	$(Q)$(WINDOWS_COMPILE) -shared -static -pthread $(CORE_SOURCES) -L$(WINDOWS) -llua51 \
	  -o $(WINDOWS)/gpu/core.dll
