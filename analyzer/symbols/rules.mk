$(UNIT)/symbolize: $(OBJ)/host/experiments/read/files.o \
	$(call host_objects,analyzer/symbols experiments/base experiments/binaries experiments/format)
