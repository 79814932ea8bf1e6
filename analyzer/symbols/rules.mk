$(UNIT)/symbolize: $(OBJ)/host/experiments/read/files.o \
	$(call host_objects,analyzer/symbols experiments/base experiments/binaries experiments/format)

# The library is loaded at run time, and only if a server is to be asked.
$(OBJ)/host/analyzer/symbols/debuginfod_client.o: \
	EXTRA_FLAGS += $(if $(HAVE_DEBUGINFOD),-DHAVE_DEBUGINFOD $(DEBUGINFOD_CFLAGS))
