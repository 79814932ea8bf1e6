# ERLANG is the prefix of an OTP 18 to 21; by default, that of the `erl` on PATH.
ERLANG ?= $(patsubst %/bin/erl,%,$(shell command -v erl))

check-erlang: all
	$(TEST_ENV) HEAPLEDGER_ERLANG="$(abspath $(ERLANG))" \
		$(PYTEST) $(srcdir)/testsuite/formats/erlang_checks.py $(PYTEST_FLAGS)

.PHONY: check-erlang
