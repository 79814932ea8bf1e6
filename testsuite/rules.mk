# Each testsuite/unit/NAME.c is a program that passes by exiting with 0. The rules.mk of the code
# under test names what to link into it:  $(UNIT)/NAME: $(call host_objects,FOLDER)
UNIT_TESTS := $(patsubst testsuite/unit/%.c,$(UNIT)/%,$(call sources_in,testsuite/unit))

$(UNIT_TESTS): $(UNIT)/%: $(OBJ)/host/testsuite/unit/%.o
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(EXTRA_LIBS) $(REQUIRED_LIBS) -pthread -lm

# TESTS names folders or files under testsuite/; a test file's folder may be left out.
# PYTEST_FLAGS goes to pytest, as in PYTEST_FLAGS='-k fork -x'.
# FILE_SYSTEM=overlayfs or tmpfs puts their temporary folder there.
TESTS := .
FILE_SYSTEM :=
# One more than there are processors, since tests also wait. Without pytest-xdist they run in turn.
TEST_JOBS = $(shell $(PYTEST) -VV --noconftest 2>&1 | grep -q xdist && expr $$(nproc) + 1)
TEST_ENV = HEAPLEDGER_BIN="$(CURDIR)/$(BIN)" PYTHONDONTWRITEBYTECODE=1 \
	HEAPLEDGER_PYTHON="$(PYTHON)" HEAPLEDGER_PERL="$(PERL)" HEAPLEDGER_RUBY="$(RUBY)" \
	HEAPLEDGER_JAVA_HOME="$(JAVA_HOME)"
SCRIPT_ENV = $(TEST_ENV) \
	PYTHONPATH="$(abspath $(srcdir))/testsuite:$(abspath $(srcdir))/testsuite/support"
test_path = $(or $(wildcard $(patsubst %,$(srcdir)/testsuite/*/%,$(filter test_%,$1))),\
	$(srcdir)/testsuite/$1)
ON_FILE_SYSTEM := $(srcdir)/testsuite/support/on-file-system
RUN_TESTS = $(if $(FILE_SYSTEM),$(ON_FILE_SYSTEM) $(FILE_SYSTEM)) \
	$(PYTEST) $(foreach name,$(TESTS),$(call test_path,$(name))) \
	$(addprefix -n,$(TEST_JOBS)) $(SELECTION) $(PYTEST_FLAGS)

test-programs: all $(UNIT_TESTS)

check: test-programs
	$(TEST_ENV) $(RUN_TESTS)

# The tests that depend most on the file system, on those that containers use. A packed recording
# does to its files all that a plain one does. What only varies the stacks is left out.
check-file-systems: TESTS := test_scenarios.py test_packing.py test_process_trees.py test_scan.py
check-file-systems: SELECTION := -k "not (-plain or -scanned or other_builds)"
check-file-systems: all
	$(TEST_ENV) $(ON_FILE_SYSTEM) overlayfs $(RUN_TESTS)
	$(TEST_ENV) $(ON_FILE_SYSTEM) tmpfs $(RUN_TESTS)

# What distributions' package builds add. The guest libraries are the most sensitive to them.
HARDENED_FLAGS := -O2 -g -flto=auto -Wp,-D_FORTIFY_SOURCE=3 \
	-fstack-protector-strong -fstack-clash-protection -fcf-protection -fno-omit-frame-pointer \
	-Wformat -Werror=format-security
HARDENED_LDFLAGS := -Wl,-z,relro,-z,now,-Bsymbolic-functions
check-hardened: SELECTION := -k "not packed"
check-hardened: TESTS := test_scenarios.py test_guest.py test_structure.py test_scan.py
check-hardened:
	$(MAKE) BUILD=$(BUILD)/hardened CFLAGS='$(HARDENED_FLAGS)' \
		LDFLAGS='$(LDFLAGS) $(HARDENED_LDFLAGS)'
	$(TEST_ENV) HEAPLEDGER_BIN="$(CURDIR)/$(BUILD)/hardened/bin" $(RUN_TESTS)

# collect, the analyzer and the unit tests under ASan and UBSan. The folder stands beside $(BIN),
# so this collect finds the ordinary libraries: those enter programs, where no sanitizer can go.
SANITIZED := $(BUILD)/sanitized
SANITIZER_FLAGS := -O1 -g1 -fsanitize=address,undefined -fno-sanitize-recover=all
check-sanitized: TESTS := analyzer collector formats runtimes test_unit.py
check-sanitized: SELECTION := -m "not unsanitized"
check-sanitized: test-programs
	$(MAKE) BIN=$(SANITIZED) OBJ=$(SANITIZED)/obj UNIT=$(SANITIZED)/unit \
		CFLAGS='$(SANITIZER_FLAGS)' LDFLAGS='$(LDFLAGS) $(SANITIZER_FLAGS) $(STATIC_SANITIZERS)' \
		$(SANITIZED)/collect $(SANITIZED)/analyzer \
		$(patsubst $(BUILD)/%,$(SANITIZED)/%,$(UNIT_TESTS) $(FUZZ_PROGRAMS))
	$(TEST_ENV) HEAPLEDGER_BIN="$(CURDIR)/$(SANITIZED)" $(RUN_TESTS)

# As clang does unasked. A shared ASan refuses to start behind what a test preloads.
STATIC_SANITIZERS = $(if $(findstring clang,$(shell $(CC) --version)),,-static-libasan -static-libubsan)

# FILES limits the linters to those files, named from the top of the source tree.
lint:
	@cd $(srcdir) && $(PYTHON) .ci/lint.py --c-flags "$(LINT_FLAGS)" $(FILES)

# For the programs that the tests build.
TEST_HEADER_FLAGS = $(patsubst -I%,-isystem %,$(shell pkg-config --cflags-only-I mpich python3 ruby))
LINT_FLAGS = $(subst ",\",$(filter-out -I%,$(BASE_FLAGS))) -I. -Ilibcollector/include \
	$(REQUIRED_CFLAGS) $(JAVA_CFLAGS) $(filter-out -D%,$(PERL_CFLAGS)) \
	$(subst ",\",$(PAGE_FLAGS)) $(TEST_HEADER_FLAGS) $(MICROHTTPD_CFLAGS) $(if $(HAVE_MICROHTTPD),-DHAVE_MICROHTTPD) \
	$(NCURSES_CFLAGS) $(if $(HAVE_NCURSES),-DHAVE_NCURSES) \
	$(ZYDIS_CFLAGS) $(if $(HAVE_ZYDIS),-DHAVE_ZYDIS) \
	$(DEBUGINFOD_CFLAGS) $(if $(HAVE_DEBUGINFOD),-DHAVE_DEBUGINFOD)

# BENCH_FLAGS names sections and options; BENCH_FLAGS=--help lists them.
bench: all
	@$(TEST_ENV) $(PYTHON) $(srcdir)/testsuite/bench/run.py $(BENCH_FLAGS)

.PHONY: bench test-programs check check-file-systems check-hardened check-sanitized lint
