"""Each program of testsuite/scenarios behaves under collect as alone, and has its known figures."""
import pytest

from harness import COLLECT, IN_A_CROWD, report
from scenario import build, check_report, execute, scenarios

SCANNED = ("--scan", "on", "--free-stacks", "on")


def check(scenario, command, options=(), rounds=1):
    alone = execute(scenario, command)
    for number in range(rounds):
        # A relative name, so that programs that change directory test something.
        name = f"run-{number}.er" if scenario.lines("await") else "run.er"
        profiled = execute(scenario, [COLLECT, "-H", "on", *options, "-O", name, *command])
        assert profiled.stdout == alone.stdout
        assert "ld.so" not in profiled.stderr
        check_report(scenario, report(name))
        if options == SCANNED:
            assert report(name, view="errors")["errors"] == []
    return profiled


@pytest.mark.parametrize("options", [pytest.param((), id="plain", marks=pytest.mark.unsanitized),
                                     pytest.param(("-z", "on"), id="packed"),
                                     pytest.param(SCANNED, id="scanned")])
@pytest.mark.parametrize("scenario", scenarios())
def test_scenario(scenario, options, pytestconfig):
    rounds = pytestconfig.getoption("repeat") if scenario.lines("racy") else 1
    profiled = check(scenario, [build(scenario)], options, rounds)
    for words in scenario.lines("says"):
        assert " ".join(words) in profiled.stderr


@pytest.mark.unsanitized
@pytest.mark.parametrize("compiler, flag", [
    ("gcc", "-O0"), ("gcc", "-fno-omit-frame-pointer"), ("clang", "-O2")])
@pytest.mark.parametrize("scenario", scenarios("stack_"))
def test_stacks_of_other_builds(scenario, compiler, flag):
    check(scenario, [build(scenario, flag, compiler=compiler)])


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [(), ("-z", "on", "--live")], ids=["plain", "packed"])
@pytest.mark.parametrize("scenario", [
    scenario for prefix in ("fork_in_handler", "fork_other_ways", "memory_locked", "rlimit_",
                            "seccomp_forbids_few", "process_drops_privileges", "die_sigkill",
                            "signal_timer_")
    for scenario in scenarios(prefix)])
def test_in_a_crowd_of_threads(scenario, options):
    """There a thread's chunks lie in mappings that it shares."""
    check(scenario, [build(scenario, *IN_A_CROWD)], options)


@pytest.mark.parametrize("scenario", scenarios("untraced_"))
def test_untraceable_child_is_reported(scenario):
    check(scenario, ["sh", "-c", '"$0" && echo done', build(scenario)])
