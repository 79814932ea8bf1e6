TARGETS += $(LIB)/jit.so

$(LIB)/jit.so: $(call guest_objects,libcollector/modules/jit) $(OBJ)/guest/experiments/write/xml.o
