# Each testsuite/fuzz/targets/NAME.c becomes $(UNIT)/fuzz_NAME. For the tests it is linked with
# replay.c; `make fuzz` builds it again, with libFuzzer and the sanitizers.
FUZZ_PROGRAMS := $(patsubst testsuite/fuzz/targets/%.c,$(UNIT)/fuzz_%,\
	$(call sources_in,testsuite/fuzz/targets))
FUZZ_MAIN := $(OBJ)/host/testsuite/fuzz/replay.o
FUZZ_SHARED = $(addprefix $(OBJ)/host/testsuite/fuzz/,target.o bundle.o) \
	$(filter-out %/commands/main.o,$(call host_objects,$(ANALYZER_FOLDERS)))

$(FUZZ_PROGRAMS): $(UNIT)/fuzz_%: $(OBJ)/host/testsuite/fuzz/targets/%.o $(FUZZ_MAIN) $(FUZZ_SHARED)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(EXTRA_LIBS) $(REQUIRED_LIBS) $(MICROHTTPD_LIBS) -pthread -lm

$(UNIT)/fuzz_cfi: $(addprefix $(OBJ)/host/libcollector/unwind/,cfi.o debug_frame.o eh_frame.o \
	expression.o)

$(UNIT)/fuzz_symbols: $(OBJ)/host/libcollector/collect/watch/archive_extract.o \
	$(call host_objects,libcollector/collect/patch libcollector/arch/$(PROCESSOR))
$(UNIT)/fuzz_symbols: EXTRA_LIBS = $(if $(HAVE_ZYDIS),$(ZYDIS_LIBS))

$(UNIT)/fuzz_small: $(addprefix $(OBJ)/host/libcollector/,follow/seccomp_filter.o \
	modules/python/lines.o $(addprefix collect/,options/signal_name.o proc/listing.o proc/status.o \
	scan/epoll.o watch/access_list.o watch/smaps.o))
$(UNIT)/fuzz_small: EXTRA_LIBS = -Wl,--wrap=fopen
$(OBJ)/host/testsuite/fuzz/targets/small.o: EXTRA_FLAGS += $(if $(HAVE_MICROHTTPD),-DHAVE_MICROHTTPD)

TEST_TARGETS += $(FUZZ_PROGRAMS)

fuzz-programs:
	$(MAKE) BUILD=$(BUILD)/fuzz CC=clang FUZZ_MAIN= LDFLAGS='$(LDFLAGS) -fsanitize=fuzzer' \
		CFLAGS='$(SANITIZER_FLAGS) -fsanitize=fuzzer-no-link' \
		$(FUZZ_PROGRAMS:$(BUILD)/%=$(BUILD)/fuzz/%)

# FUZZ_FLAGS names targets and options; FUZZ_FLAGS=--help lists them.
fuzz: all fuzz-programs
	@$(SCRIPT_ENV) $(PYTHON) $(srcdir)/testsuite/fuzz/run.py $(FUZZ_FLAGS)

.PHONY: fuzz fuzz-programs
