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
TEST_ENV = HEAPLEDGER_BIN="$(CURDIR)/$(BIN)" PYTHONDONTWRITEBYTECODE=1 \
	HEAPLEDGER_PYTHON="$(PYTHON)" HEAPLEDGER_PERL="$(PERL)" HEAPLEDGER_RUBY="$(RUBY)" \
	HEAPLEDGER_JAVA_HOME="$(JAVA_HOME)"
SCRIPT_ENV = $(TEST_ENV) \
	PYTHONPATH="$(abspath $(srcdir))/testsuite:$(abspath $(srcdir))/testsuite/support"
test_path = $(or $(wildcard $(patsubst %,$(srcdir)/testsuite/*/%,$(filter test_%,$1))),\
	$(srcdir)/testsuite/$1)
RUN_TESTS = $(if $(FILE_SYSTEM),$(srcdir)/testsuite/support/on-file-system $(FILE_SYSTEM)) \
	$(PYTEST) $(foreach name,$(TESTS),$(call test_path,$(name))) $(PYTEST_FLAGS)

test-programs: all $(UNIT_TESTS)

check: test-programs
	$(TEST_ENV) $(RUN_TESTS)

# The tests that depend most on the file system, on those that containers use.
FILE_SYSTEM_TESTS := test_scenarios.py test_packing.py test_process_trees.py
check-file-systems: test-programs
	$(MAKE) check FILE_SYSTEM=overlayfs TESTS='$(FILE_SYSTEM_TESTS)'
	$(MAKE) check FILE_SYSTEM=tmpfs TESTS='$(FILE_SYSTEM_TESTS)'

# What distributions' package builds add. The guest libraries are the most sensitive to them.
HARDENED_FLAGS := -O2 -g -flto=auto -ffat-lto-objects -Wp,-D_FORTIFY_SOURCE=3 \
	-fstack-protector-strong -fstack-clash-protection -fcf-protection -fno-omit-frame-pointer \
	-Wformat -Werror=format-security
HARDENED_LDFLAGS := -Wl,-z,relro,-z,now,-Bsymbolic-functions
check-hardened:
	$(MAKE) check BUILD=$(BUILD)/hardened CFLAGS='$(HARDENED_FLAGS)' \
		LDFLAGS='$(LDFLAGS) $(HARDENED_LDFLAGS)' \
		TESTS='test_scenarios.py test_guest.py test_structure.py' \
		PYTEST_FLAGS='-k "not packed"'

SANITIZED := $(BUILD)/sanitized
SANITIZER_FLAGS := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all

# The same tests, but the analyzer and the unit tests are built under ASan and UBSan.
check-sanitized: test-programs
	$(MAKE) BUILD=$(SANITIZED) CFLAGS='$(SANITIZER_FLAGS)' LDFLAGS='$(LDFLAGS) $(SANITIZER_FLAGS)' \
		$(SANITIZED)/bin/analyzer $(patsubst $(BUILD)/%,$(SANITIZED)/%,$(UNIT_TESTS) $(FUZZ_PROGRAMS))
	$(TEST_ENV) HEAPLEDGER_ANALYZER="$(CURDIR)/$(SANITIZED)/bin/analyzer" \
		HEAPLEDGER_UNIT="$(CURDIR)/$(SANITIZED)/unit" $(RUN_TESTS)

# FILES limits the linters to those files, named from the top of the source tree.
lint:
	@cd $(srcdir) && $(PYTHON) .ci/lint.py --c-flags "$(LINT_FLAGS)" $(FILES)

LINT_FLAGS = $(subst ",\",$(filter-out -I%,$(BASE_FLAGS))) -I. -Ilibcollector/include \
	$(REQUIRED_CFLAGS) $(JAVA_CFLAGS) $(filter-out -D%,$(PERL_CFLAGS)) $(RUBY_CFLAGS) \
	$(PYTHON_CFLAGS) $(MPI_CFLAGS) $(MICROHTTPD_CFLAGS) $(if $(HAVE_MICROHTTPD),-DHAVE_MICROHTTPD)

# BENCH_FLAGS names sections and options; BENCH_FLAGS=--help lists them.
bench: all
	@$(TEST_ENV) $(PYTHON) $(srcdir)/testsuite/bench/run.py $(BENCH_FLAGS)

.PHONY: bench test-programs check check-file-systems check-hardened check-sanitized lint
