$(UNIT)/symbolize: $(call host_objects,analyzer/symbols experiments/binaries) \
	$(addprefix $(OBJ)/host/experiments/,archive.o read/files.o read/memory.o)
