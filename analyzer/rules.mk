ANALYZER_FOLDERS := $(patsubst $(srcdir)/%/,%,$(wildcard $(srcdir)/analyzer/*/)) \
	$(addprefix experiments/,base binaries edit format pack read write)
ANALYZER_FOLDERS := $(filter-out $(if $(HAVE_MICROHTTPD),,analyzer/serve),$(ANALYZER_FOLDERS))
ANALYZER_FOLDERS := $(filter-out $(if $(HAVE_NCURSES),,analyzer/top),$(ANALYZER_FOLDERS))

TARGETS += $(BIN)/analyzer

$(BIN)/analyzer: $(call host_objects,$(ANALYZER_FOLDERS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread $(filter %.o,$^) $(REQUIRED_LIBS) -lm -o $@
