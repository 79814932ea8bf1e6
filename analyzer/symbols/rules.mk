$(UNIT)/symbolize: $(call host_objects,analyzer/symbols experiments/binaries) \
	$(OBJ)/host/experiments/archive.o
