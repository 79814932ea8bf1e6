TARGETS += $(LIB)/libcollector.so $(BUILD)/lib/libheapledger.so.1 $(BUILD)/lib/libheapledger.so

# A module is a folder of its own, whose rules.mk adds it to TARGETS and names its objects.
$(LIB)/%.so:
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(GUEST_LDFLAGS) $(filter %.o,$^) \
		$(patsubst %,-Xlinker --version-script=%,$(filter %.map,$^)) -o $@

CORE_OBJECTS := $(call guest_objects,$(addprefix libcollector/,entry follow core bind unwind) \
	experiments/write) $(patsubst %,$(OBJ)/guest/libcollector/api/%.o,control fortran)
SYMBOL_VERSIONS := $(srcdir)/libcollector/arch/$(PROCESSOR)/versions.map
$(LIB)/libcollector.so: $(CORE_OBJECTS) $(SYMBOL_VERSIONS)

$(BUILD)/lib/libheapledger.so.1: $(call guest_objects,libcollector/api)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) $(GUEST_LDFLAGS) -Wl,-soname,$(@F) $^ -o $@

$(BUILD)/lib/libheapledger.so: $(BUILD)/lib/libheapledger.so.1
	ln -sf $(<F) $@

# A debug build, which traps if a stack differs from that of a walk without any cache.
VERIFYING := $(BUILD)/verifying
TEST_TARGETS += $(addprefix $(VERIFYING)/,bin/collect lib/heapledger/heap.so \
	lib/heapledger/libcollector.so)

$(VERIFYING)/lib/heapledger/libcollector.so: $(srcdir)/libcollector/core/capture.c \
	$(filter-out %/capture.o,$(CORE_OBJECTS)) $(LIB)/libcollector.so
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -DHEAPLEDGER_VERIFY_STACKS $(CFLAGS) $(GUEST_FLAGS) $(LDFLAGS) \
		$(GUEST_LDFLAGS) -Xlinker --version-script=$(SYMBOL_VERSIONS) $(filter %.c %.o,$^) -o $@

$(VERIFYING)/%: $(BUILD)/%
	@mkdir -p $(@D)
	cp $< $@

$(UNIT)/patches: $(patsubst %,$(OBJ)/host/libcollector/%.o,core/patches core/code_memory bind/overwrite)
