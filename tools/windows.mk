# Cross-compiles gpu/core.dll for LuaJIT on Windows, and checks that the other modules compile.

MINGW ?= x86_64-w64-mingw32
WINDOWS := $(BUILD)/windows
SYSTEM_HEADERS = vulkan vk_video xxhash.h shaderc spirv-tools zlib.h zconf.h
WINDOWS_COMPILE = $(MINGW)-gcc $(LANGUAGE) $(call found,cflags) -isystem $(WINDOWS)/include \
  $(WARNINGS) -O1

.PHONY: windows

# Only the portable headers are taken from /usr/include, since the rest are for Linux. Lua's DLL
# exports the same functions as its Linux library, so the import library is made from that one's
# symbols.
windows: $(CONFIG)/done $(KERNELS)
	@mkdir -p $(WINDOWS)/include $(WINDOWS)/gpu
	$(Q)ln -sf $(addprefix /usr/include/,$(SYSTEM_HEADERS)) $(WINDOWS)/include
	$(Q){ echo EXPORTS && nm -Dj --defined-only "$$($(CC) -print-file-name=libluajit-5.1.so)"; } \
	  >$(WINDOWS)/lua51.def
	$(Q)$(MINGW)-dlltool -d $(WINDOWS)/lua51.def -D lua51.dll -l $(WINDOWS)/liblua51.a
	$(Q)$(WINDOWS_COMPILE) -fsyntax-only $(COMPILER_SOURCES)
	$(Q)$(WINDOWS_COMPILE) -fsyntax-only $(call found,formats-cflags) $(FORMATS_SOURCES)
	@echo "  link $(WINDOWS)/gpu/core.dll"
	$(Q)$(WINDOWS_COMPILE) -shared -static -pthread $(CORE_SOURCES) -L$(WINDOWS) -llua51 \
	  -o $(WINDOWS)/gpu/core.dll
