# Without ncursesw, analyzer/rules.mk leaves this folder out, and the verb says so.
ifdef HAVE_NCURSES
$(OBJ)/host/analyzer/top/terminal.o: EXTRA_FLAGS += $(NCURSES_CFLAGS)
$(OBJ)/host/analyzer/top/terminal_rescue.o: EXTRA_FLAGS += $(NCURSES_CFLAGS)
$(OBJ)/host/analyzer/commands/top.o: EXTRA_FLAGS += -DHAVE_NCURSES
REQUIRED_LIBS += -Wl,--push-state,--as-needed $(NCURSES_LIBS) -Wl,--pop-state
endif
