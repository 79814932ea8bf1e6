TARGETS += $(BIN)/collect

COLLECT_OBJECTS := $(call host_objects,libcollector/collect libcollector/arch/$(PROCESSOR) \
		$(addprefix libcollector/collect/,options launch proc patch scan watch attach) \
		$(addprefix experiments/,base binaries format pack read edit write)) \
	$(addprefix $(OBJ)/host/libcollector/follow/,program_probe.o seccomp_filter.o)

$(BIN)/collect: $(COLLECT_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -pthread -Wl,--as-needed $^ \
		$(ZSTD_LIBS) $(EXPAT_LIBS) $(ELF_LIBS) $(ZLIB_LIBS) $(if $(HAVE_ZYDIS),$(ZYDIS_LIBS)) -o $@

$(OBJ)/host/libcollector/arch/%.o: EXTRA_FLAGS = $(if $(HAVE_ZYDIS),-DHAVE_ZYDIS $(ZYDIS_CFLAGS))

$(UNIT)/memory_readings: $(call host_objects,experiments/base experiments/read experiments/pack experiments/write)

$(UNIT)/smaps: $(OBJ)/host/libcollector/collect/watch/smaps.o $(OBJ)/host/experiments/base/memory.o \
	$(OBJ)/host/experiments/read/files.o $(OBJ)/host/experiments/write/author.o \
	$(addprefix $(OBJ)/host/libcollector/collect/proc/,listing.o status.o)

$(UNIT)/levels $(UNIT)/statistics: \
	$(call host_objects,$(addprefix experiments/,base read pack write))
$(UNIT)/levels: $(patsubst %,$(OBJ)/host/experiments/edit/%.o,files levels_file levels_thinning)

$(UNIT)/note_schedule $(UNIT)/reading_schedule: $(OBJ)/host/libcollector/collect/watch/reading_schedule.o
$(UNIT)/note_schedule: $(OBJ)/host/libcollector/collect/watch/note_schedule.o
