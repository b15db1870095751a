# `make` builds hosts that require an installed gpu. `make STATIC=1` links all of it in, after
# `make install-static` in the library's checkout.
LUA ?= luajit
CFLAGS ?= -O2 -g
PACKAGES = $(if $(STATIC),lua-gpu) $(LUA) vulkan
OUT ?= .

all: $(OUT)/share $(OUT)/threads

$(OUT)/share: share.c engine.c engine.h
$(OUT)/threads: threads.c
$(OUT)/share $(OUT)/threads: script.c script.h
	$(CC) $(CFLAGS) $(if $(STATIC),-DLINK_GPU) -pthread $(filter %.c,$^) \
	  $$(pkg-config --cflags --libs $(PACKAGES)) -o $@
