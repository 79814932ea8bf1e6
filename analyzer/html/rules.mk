# The assembler embeds the page's sources, which the compiler's dependencies do not list.
PAGE_FILES := $(sort $(wildcard $(addprefix $(srcdir)/analyzer/html/,\
	page.html style/*.css data/*.js parts/*.js preact/preact.mjs preact/LICENSE.txt)))
PAGE_FLAGS := -DPAGE_FILES='"$(patsubst $(srcdir)/analyzer/html/%,%,$(PAGE_FILES))"'
$(OBJ)/host/analyzer/html/document.o: EXTRA_FLAGS += -Wa,-I$(srcdir) $(PAGE_FLAGS)
$(OBJ)/host/analyzer/html/document.o: $(PAGE_FILES)
# With LTO it would run at link time, without that search path.
$(OBJ)/host/analyzer/html/document.o: override CFLAGS += -fno-lto
# For base64.
REQUIRED_LIBS += -Wl,--push-state,--as-needed -lresolv -Wl,--pop-state
