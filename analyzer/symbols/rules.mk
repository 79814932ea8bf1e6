SYMBOLS_OBJECTS = $(call host_objects,analyzer/symbols) $(OBJ)/host/experiments/archive.o
SYMBOLS_LIBS = -ldwarf -lelf -liberty -lzstd -lz
