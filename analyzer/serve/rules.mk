# Without libmicrohttpd, analyzer/rules.mk leaves this folder out, and the verb says so.
ifdef HAVE_MICROHTTPD
$(OBJ)/host/analyzer/serve/http.o: EXTRA_FLAGS += $(MICROHTTPD_CFLAGS)
$(OBJ)/host/analyzer/commands/serve.o: EXTRA_FLAGS += -DHAVE_MICROHTTPD
REQUIRED_LIBS += -Wl,--push-state,--as-needed $(MICROHTTPD_LIBS) -Wl,--pop-state
endif
