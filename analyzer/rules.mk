ANALYZER_FOLDERS := $(patsubst $(srcdir)/%/,%,$(wildcard $(srcdir)/analyzer/*/ $(srcdir)/analyzer/*/*/)) \
	experiments experiments/binaries experiments/import experiments/pack experiments/read experiments/write
ANALYZER_FOLDERS := $(filter-out $(if $(HAVE_MICROHTTPD),,analyzer/serve),$(ANALYZER_FOLDERS))

TARGETS += $(BIN)/analyzer

$(BIN)/analyzer: $(call host_objects,$(ANALYZER_FOLDERS))
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread $(filter %.o,$^) $(REQUIRED_LIBS) -lm -o $@
