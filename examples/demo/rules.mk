DEMO := $(BUILD)/demo

$(DEMO)/word_count: $(srcdir)/examples/demo/word_count.c
	@mkdir -p $(@D)
	$(CC) -O1 -g $< -o $@

demo: all $(DEMO)/word_count
	@set -x; $(BIN)/collect -H on -O $(DEMO)/word_count.er $(DEMO)/word_count && \
		$(BIN)/analyzer $(DEMO)/word_count.er

.PHONY: demo
