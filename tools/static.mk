# The static library, for hosts that link everything in, and the C host that the specs run.

OBJCOPY ?= objcopy
STATIC_LIBRARY := $(BUILD)/liblua-gpu.a
STATIC_SOURCES := $(sort $(CORE_SOURCES) $(COMPILER_SOURCES) $(FORMATS_SOURCES) \
  csrc/static/preload.c)
EMBEDDED := $(filter-out lua/gpu/meta/%,$(call files,lua/gpu,*.lua)) \
  $(BUILD)/gpu/glsl.lua $(BUILD)/gpu/build.lua
STATIC_NEEDS = $(call found,compiler-libs) $(call found,formats-libs) -pthread -ldl -lm

.PHONY: static install-static

static: $(STATIC_LIBRARY)

$(CONFIG)/embedded.list: LIST = $(EMBEDDED) $(STATIC_SOURCES)

$(BUILD)/objects/embedded.o: tools/embed_modules.lua $(EMBEDDED) $(CONFIG)/embedded.list
	$(call say,compile)
	$(Q)$(LUA) $< $(BUILD) $(EMBEDDED) >$(DRAFT).c && $(COMPILE) -c $(DRAFT).c -o $(DRAFT) \
	  && rm $(DRAFT).c && $(PUBLISH)

# Names such as buffer_new would clash with a host's, so all is linked into one object of machine
# code that shows only its entry.
$(BUILD)/objects/lua-gpu.o: $(call objects,$(STATIC_SOURCES)) $(BUILD)/objects/embedded.o
	$(call say,link)
	$(Q)$(CC) $(filter-out -pthread,$(CODE)) $(if $(LTO),$(LTO) -flinker-output=nolto-rel) \
	  -r -nostdlib $^ -o $(DRAFT) \
	  && $(OBJCOPY) --keep-global-symbol=lua_gpu_preload $(DRAFT) && $(PUBLISH)

$(STATIC_LIBRARY): $(BUILD)/objects/lua-gpu.o
	$(call say,write)
	$(Q)$(AR) rcs $(DRAFT) $< && $(PUBLISH)

install-static: $(STATIC_LIBRARY)
	install -d "$(DESTDIR)$(PREFIX)/include" "$(DESTDIR)$(PREFIX)/lib/pkgconfig"
	install -m 644 csrc/static/lua-gpu.h "$(DESTDIR)$(PREFIX)/include"
	install -m 644 $< "$(DESTDIR)$(PREFIX)/lib"
	@printf '%s\n' 'prefix=$(PREFIX)' 'Name: lua-gpu' 'Version: 0' \
	  'Description: The Lua module gpu, for $(notdir $(LUA))' 'Cflags: -I$${prefix}/include' \
	  'Libs: -L$${prefix}/lib -llua-gpu $(STATIC_NEEDS)' \
	  >"$(DESTDIR)$(PREFIX)/lib/pkgconfig/lua-gpu.pc"

test-build: $(BUILD)/spec/share

$(BUILD)/spec/share: $(addprefix examples/c_host/,share.c engine.c engine.h script.c script.h) \
  $(CONFIG)/done $(PRELOAD)
	$(call say,link)
	$(Q)$(COMPILE) -rdynamic $(LDFLAGS) $(filter %.c,$^) $(if $(SANITIZE),tools/preload.c) \
	  $(call found,lua-libs) -lvulkan -ldl -lm -o $(DRAFT) && $(PUBLISH)
