TARGETS += $(BIN)/collect

COLLECT_OBJECTS := $(call host_objects,libcollector/collect experiments/pack)

$(BIN)/collect: $(COLLECT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed $^ $(ZSTD_LIBS) -o $@
