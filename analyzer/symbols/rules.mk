SYMBOLS_OBJECTS = $(call host_objects,analyzer/symbols experiments/binaries) $(OBJ)/host/experiments/archive.o

$(UNIT)/symbolize: $(SYMBOLS_OBJECTS)
