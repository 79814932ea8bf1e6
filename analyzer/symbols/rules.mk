SYMBOLS_OBJECTS = $(call host_objects,analyzer/symbols experiments/binaries) $(OBJ)/host/experiments/archive.o
SYMBOLS_LIBS = $(DWARF_LIBS) $(ELF_LIBS) $(IBERTY_LIBS) $(ZSTD_LIBS) $(ZLIB_LIBS)

$(UNIT)/symbolize: $(SYMBOLS_OBJECTS)
