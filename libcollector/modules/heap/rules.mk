TARGETS += $(LIB)/heap.so

$(LIB)/heap.so: $(call guest_objects,libcollector/modules/heap libcollector/bind) \
	$(OBJ)/guest/experiments/write/log.o $(OBJ)/guest/experiments/write/xml.o \
	$(SYMBOL_VERSIONS)

$(OBJ)/guest/libcollector/modules/heap/hooks_malloc.o: GUEST_FLAGS += -O2 -foptimize-sibling-calls
