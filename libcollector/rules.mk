TARGETS += $(LIB)/libcollector.so $(BUILD)/lib/libheapledger.so.1 $(BUILD)/lib/libheapledger.so

# A module is a folder of its own, whose rules.mk adds it to TARGETS and names its objects.
$(LIB)/%.so:
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(GUEST_LDFLAGS) $^ -o $@

$(LIB)/libcollector.so: \
	$(call guest_objects,libcollector/core libcollector/unwind experiments/write)

$(BUILD)/lib/libheapledger.so.1: $(call guest_objects,libcollector/api)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(GUEST_LDFLAGS) -Wl,-soname,$(@F) $^ -o $@

$(BUILD)/lib/libheapledger.so: $(BUILD)/lib/libheapledger.so.1
	ln -sf $(<F) $@
