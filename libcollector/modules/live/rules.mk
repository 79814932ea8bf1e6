TARGETS += $(LIB)/live.so

$(LIB)/live.so: $(call guest_objects,libcollector/modules/live) \
	$(patsubst %,$(OBJ)/guest/%.o,libcollector/api/live \
		experiments/write/mapped_file experiments/write/xml)
