"""`analyzer top`, in tmux: its figures, its keys, and how it treats the terminal."""
import os
import re
import signal
from pathlib import Path

import pytest

from attaching import KNOWN_CALLS, Recorder, Subject, children
from export_readers import three_phases
from harness import (LIVE, PYTHON, compile_program, compile_text, record, report, require,
                     wait_until)
from serving import Service, place_named
from synthetic import Process
from terminal import Top, bytes_in, is_about

MS = 1_000_000
both_sources = pytest.mark.parametrize("options", [(), LIVE], ids=["packets", "statistics"])


def leaks_of(stacks, **written):
    """An experiment that has leaked that many bytes from each stack."""
    process = Process()
    for number, (stack, size) in enumerate(stacks.items(), 1):
        process.malloc(number * MS, number << 24, size, *stack, "main")
    return process.write(**written)


def many_places():
    return leaks_of({(f"place_{i}",): 1000 - i for i in range(100)})


def seconds_shown(screen):
    found = re.match(r"Running for ([\d.]+) s", screen.state)
    return float(found[1]) if found else 0


def seconds_recorded(experiment):
    return report(experiment, view="timeline")["timeline"][-1]["end"]


def caught_up(top):
    """Waits for the zero of the changes, which is set once all that has happened is read."""
    return top.wait_for(lambda screen: screen.total("Change"))


@both_sources
def test_it_follows_a_leak_to_the_end(options):
    with Service(*options) as service, Top(service.experiment) as top:
        caught_up(top)
        for rounds in (1, 2):
            service.do("bl")
            size = 100_000 * rounds
            screen = top.wait_for(lambda screen: screen.shows("leak_requests", "Live now", size))
            leak = screen.rows[0]
            assert leak["Blocks"] == str(100 * rounds) and is_about(leak["Change"], size)
            assert re.match(r"leak_requests  leaking_service.c:18  from main ", leak["name"])
            assert screen.row("use_briefly")["Live now"] == "0 B"
            assert is_about(screen.total("Live now"), size)
            assert screen.state.startswith("Running for")
            assert ("Warning" in screen) == ("no peak by place" in screen) == bool(options)
            assert ("[live statistics]" in screen.state) == bool(options)
        service.finish()
        screen = top.wait_for("The program has ended with status 0")
        assert screen.order == "Leaked" and screen.shows("leak_requests", "Leaked", 200_000)
        assert is_about(screen.total("Leaked"), 200_000)


def test_resident_bytes_are_those_of_the_running_processes():
    program = compile_text("""
        #include <stdlib.h>
        #include <string.h>
        #include <stdio.h>
        int main(void) {
            char *volatile block = NULL;
            setbuf(stdout, NULL);
            puts("ready");
            while (getchar() != EOF) {
                if (block) free(block), block = NULL;
                else block = malloc(64 << 20), memset(block, 1, 64 << 20);
                puts("ok");
            }
        }""")
    with Subject(program) as subject, Recorder(subject.pid), Top("run.er") as top:
        subject.tell()
        top.wait_for(lambda screen: 64 << 20 < bytes_in(screen.total("Resident")) < 80 << 20)
        subject.tell()
        screen = top.wait_for(lambda screen: 0 < bytes_in(screen.total("Resident")) < 16 << 20)
        assert bytes_in(screen.total("Resident").partition("at most")[2]) > 64 << 20


def test_a_killed_program_is_said_to_be():
    with Service() as service, Top(service.experiment) as top:
        service.do("l")
        top.wait_for("leak_requests")
        [program] = (process["pid"] for process in
                     report(service.experiment, view="processes")["processes"])
        assert program in children(service.process.pid)
        os.kill(program, signal.SIGKILL)
        screen = top.wait_for("The program has ended by signal 9 (Killed)")
        assert screen.shows("leak_requests", "Leaked", 100_000)


@both_sources
def test_a_kill_that_collect_notes_late(options):
    with Service(*options) as service, Top(service.experiment) as top:
        service.do("l")
        top.wait_for("leak_requests")
        with service.killed_unnoted():
            for _ in range(2):
                shown = seconds_shown(top.wait_for(seconds_shown))
                top.wait_for(lambda screen, shown=shown: seconds_shown(screen) > shown)
        top.wait_for("The program has ended by signal 9 (Killed)")


@both_sources
def test_what_ended_children_leaked_stands_apart(options):
    with Service(*options) as service, Top("--sort", "leaked", service.experiment) as top:
        service.do("lcc")
        screen = top.wait_for("in 200 blocks, never freed by processes that have ended")
        assert screen.order == "Not freed" and screen.shows("leak_requests", "Not freed", 300_000)
        assert screen.shows("leak_requests", "Live now", 100_000)
        assert screen.total("Live now") == "97.7 KiB  in 100 blocks"


def test_it_follows_an_attachment_to_the_detach():
    with Subject(compile_program("subject.c")) as subject, Recorder(subject.pid) as recorder, \
            Top("run.er") as top:
        subject.tell("work")
        size = KNOWN_CALLS["leaked_bytes"]
        screen = top.wait_for(lambda screen: screen.shows("known_calls", "Live now", size))
        assert "earlier blocks are unknown" in screen
        recorder.process.terminate()
        assert top.wait_for("Detached after").shows("known_calls", "Still live", size)


def test_a_script_is_shown_as_of_its_shutdown():
    Path("app.py").write_text("kept = []\n"
                              "def remember():\n    kept.append(bytes(100_000))\n"
                              "for i in range(50):\n    remember()\n")
    experiment = record(require(PYTHON), "app.py", options=["--script-frames", "on"])
    place = place_named(report(experiment, view="places"), "remember")
    assert place["leaked_bytes"] < 5_000_000 <= place["shutdown_bytes"]
    with Top(experiment) as top:
        assert top.wait_for("has ended").shows("remember", "At shutdown", place["shutdown_bytes"])
        top.press("Enter")
        screen = top.wait_for("Callers")
        assert [row["name"] for row in screen.rows] == ["-*remember  app.py:3",
                                                        " *<module>  app.py:5"]


def test_a_finished_experiment_has_the_figures_of_the_command_line():
    experiment = record(require(PYTHON), "-c", "import json, decimal")
    with Top(experiment, size=(220, 50)) as top:
        for title, metric in (("Leaked", "leaked_bytes"), ("At peak", "peak_bytes")):
            while (screen := top.wait_for("has ended")).order != title:
                top.press("s")
                top.wait_for(lambda later: later.order != screen.order)
            places = report(experiment, "--sort", metric, view="places")["places"]
            assert len(screen.rows) > 30 and f"of {len(places):,}" in screen
            for row, place in zip(screen.rows, places):
                assert is_about(row[title], place[metric]), row
            for place in places[:3]:
                assert screen.row(place["function"])["Verdict"] == (place["verdict"] or "")


def test_growth_is_the_rise_behind_the_verdict():
    process = Process()
    process.malloc(MS, 1 << 30, 5_000_000, "table", "main")
    for i in range(3000):
        process.malloc((2 + i) * MS, 0x1000 * (i + 1), 1000, "remember", "main")
    experiment = process.write()
    place = report(experiment, view="places")["places"][1]
    assert (place["function"], place["verdict"]) == ("remember", "growing")
    with Top(experiment) as top:
        screen = top.wait_for("has ended")
        assert screen.functions() == ["table", "remember"]
        assert [row["Verdict"] for row in screen.rows] == ["one-off", "growing"]
        top.press("s")
        screen = top.wait_for(lambda screen: screen.order == "Growth")
        assert screen.functions() == ["remember", "table"] and screen.rows[1]["Growth"] == ""
        assert screen.shows("remember", "Growth", place["evidence"]["rise_bytes"])
        assert is_about(re.search("growing by (.*)/s", screen.text)[1], place["growth_rate"])
        top.press("S")
        top.wait_for(lambda screen: screen.order == "Leaked")


def test_a_verdict_on_the_way_leaves_no_trace():
    with Service() as service, Top(service.experiment) as top:
        service.do("sb" * 20)
        top.wait_for(lambda screen: screen.row("leak_three_sizes").get("Verdict") == "unclear")
        service.do("b" * 200)
        service.finish()
        places = report(service.experiment, view="places")
        verdict = place_named(places, "leak_three_sizes")["verdict"]
        assert top.wait_for("has ended").row("leak_three_sizes")["Verdict"] == verdict != "unclear"


def test_change_counts_from_the_zero():
    with Service() as service, Top("--sort", "change", service.experiment) as top:
        caught_up(top)
        service.do("l")
        top.wait_for(lambda screen: screen.shows("leak_requests", "Change", 100_000))
        top.press("z")
        top.wait_for(lambda screen: screen.total("Change").startswith("0 B"))
        service.do("s")
        screen = top.wait_for(lambda screen: screen.shows("leak_three_sizes", "Change", 60))
        assert screen.functions() == ["leak_three_sizes", "leak_requests"]
        assert screen.rows[1]["Change"] == "" and screen.total("Change").startswith("+60 B")


def test_the_selection_stays_on_its_place():
    with Service() as service, Top(service.experiment) as top:
        service.do("sb")
        top.wait_for("use_briefly")
        top.press("Down")
        top.wait_for("Place 2 of 2")
        service.do("l")
        assert top.wait_for("Place 3 of 3").selected() == "use_briefly"


def test_a_pause_holds_the_figures():
    with Service() as service, Top(service.experiment) as top:
        service.do("l")
        top.wait_for(lambda screen: screen.shows("leak_requests", "Live now", 100_000))
        top.press("p")
        state = top.wait_for("Paused at").state
        service.do("l")
        # Long enough for two refreshes, had there been any.
        later = seconds_recorded(service.experiment) + 2
        wait_until(lambda: seconds_recorded(service.experiment) > later)
        top.press("Enter")
        screen = top.wait_for("Callers")
        assert screen.state == state and screen.shows("leak_requests", "Live now", 100_000)
        top.press("p")
        screen = top.wait_for(lambda screen: screen.shows("leak_requests", "Live now", 200_000))
        assert "Callers" in screen and seconds_shown(screen) > 2


def test_keys_move_through_a_long_list():
    with Top(many_places(), size=(80, 24)) as top:
        page = len(top.wait_for("Place 1 of 100").rows)
        for keys, index in ((["j", "Down", "j", "k"], 2), (["NPage"], 2 + page), (["Up"], 1 + page),
                            (["PPage"], 1), (["End", "Down"], 99), (["Home", "Up"], 0),
                            (["G"], 99), (["Enter", "BSpace", "k"], 98), (["g"], 0)):
            top.press(*keys)
            screen = top.wait_for(f"Place {index + 1} of 100")
            assert (screen.selected(), len(screen.rows)) == (f"place_{index}", page)
        top.press("?")
        top.wait_for("count Change from now")
        top.press("Escape")
        assert top.wait_for("Place 1 of 100").lines[-1].startswith("q quit  ? help  Enter callers")


def test_enter_opens_all_callers():
    stacks = {("copy", "parse", "load"): 5000, ("copy", "parse", "reload"): 3000,
              **{("copy", f"rare_{i}", "chore"): 100 - i for i in range(10)}, ("other",): 10}
    with Top(leaks_of(stacks), size=(120, 60)) as top:
        top.wait_for("has ended")
        top.press("Enter")
        screen = top.wait_for("Callers, 12 stacks")
        rare = [f"rare_{i}" for i in range(10)]
        folded = ["copy", "parse", "load", "main", "reload", "main", *rare]
        assert screen.functions() == folded
        for function, size in (("copy", 8955), ("parse", 8000), ("load", 5000), ("reload", 3000),
                               *zip(rare, range(100, 90, -1))):
            assert screen.shows(function, "Leaked", size)
        assert [screen.row(name)["name"].index(name) for name in folded[:3]] == [2, 4, 6]
        top.press("j", "j", "j", "Enter")
        screen = top.wait_for(lambda screen: screen.functions().count("main") == 1)
        assert screen.selected() == "load" and "+" in screen.row("load")["name"]
        top.press("e")
        top.wait_for(lambda screen: screen.functions().count("main") == 12)
        top.press("e")
        top.wait_for(lambda screen: screen.functions() == folded)
        top.press("Escape")
        assert top.wait_for("Place 1 of 2").functions() == ["copy", "other"]


def test_callers_have_their_lines_and_own_code_is_marked():
    program = compile_text("#include <stdlib.h>\n"
                           "void *volatile kept;\n"
                           "int compare(const void *a, const void *b) {\n"
                           "    kept = malloc(700);\n"
                           "    return a < b; }\n"
                           "int main(void) { char pair[2] = {0};\n"
                           "    qsort(pair, 2, 1, compare); }\n", "-O0")
    with Top(record(program)) as top:
        top.wait_for("has ended")
        top.press("Enter")
        first, *library, last = (row["name"] for row in top.wait_for("Callers").rows)
        assert (first, last) == ("-*compare  program.c:4", " *main  program.c:7")
        assert library and all(name.startswith("  ") for name in library)


def test_filters_apply():
    with Top("--function", "work", "--at", "225ms", three_phases()) as top:
        screen = top.wait_for("Figures as of 225 ms [filtered]")
        assert screen.functions() == ["sort"] and screen.shows("sort", "Live then", 4000)
    with Top("--function", "nowhere", "run.er") as top:
        assert "'nowhere' matches no function" in top.wait_for("No allocations.")


def test_several_experiments_are_read_once():
    with Service() as service:
        service.do("l")
        with Top(service.experiment, three_phases("other.er")) as top:
            screen = top.wait_for("Not followed")
            assert "name one alone to follow it" in screen
            assert {"leak_requests", "remember"} < set(screen.functions())


def test_warnings_are_shown_or_counted_at_any_size():
    experiment = leaks_of({("leak",): 100}, lost=7)
    with Top(experiment) as top:
        assert "Warning: run.er: 7 events were lost" in top.wait_for("[1 warning]")
        top.resize(80, 6)
        assert "[1 warning]" in top.wait_for(lambda screen: screen.rows and "lost" not in screen)
        top.press("w")
        top.wait_for("7 events were lost")


def test_sampling_is_not_hidden():
    with Service("--sample", "4K") as service, Top(service.experiment) as top:
        service.do("llll")
        screen = top.wait_for("leak_requests")
        assert "[sampled]" in screen.state and "figures are estimates" in screen
        assert "+/-" in screen.total("Live now")


def test_keys_work_while_it_catches_up():
    with Service() as service:
        service.do("l" + "t" * 8 + "l")
        service.finish()
    totals = report(service.experiment)["totals"]
    with Top(service.experiment, ahead=["p"]) as top:
        screen = top.wait_for(lambda screen: re.match(r"Paused, \d+% read", screen.state))
        assert screen.shows("leak_requests", "Live now", 100_000)
        top.press("p")
        screen = top.wait_for("has ended")
        assert screen.shows("leak_requests", "Leaked", 200_000)
        assert f"in {totals['allocs']:,} calls, with {totals['frees']:,} frees" in screen
        wait_until(lambda: b"Catching up, " in top.output())


def test_it_follows_a_resize():
    with Top(many_places(), size=(80, 24), env=["LINES=24", "COLUMNS=80"]) as top:
        top.wait_for("has ended")
        top.press("End")
        for width, height in ((200, 60), (40, 8), (1, 1), (3, 30), (100, 2), (12, 4), (90, 20)):
            sent = len(top.output())
            top.resize(width, height)
            wait_until(lambda: len(top.output()) > sent)
            if width >= 40 and height >= 8:
                screen = top.wait_for(lambda screen: screen.lines[-1].startswith("q quit")
                                      and screen.selected() == "place_99"
                                      and screen.state.startswith("The program"))
                assert len(screen.lines) == height and len(screen.rows) >= height // 2
                assert ("Blocks" in screen) == (width == 200)
            else:
                top.press("Enter", "w", "End", "?", "NPage", "?", "e", "j", "Left")
                top.press("C-l")


def test_a_long_name_keeps_its_innermost_part():
    name = "shop::storage::detail::Basket::add(int)"
    with Top(leaks_of({(name,): 100})) as top:
        assert top.wait_for("has ended").functions() == [name]
        top.resize(34, 20)
        top.wait_for(lambda screen: screen.functions() == ["detail::Basket::add"])


AWKWARD = {b"esc\x1b]2;owned\x07\x1b[2J": r"esc\x1b]2;owned\x07\x1b[2J",
           b"new\nline\ttab": r"new\x0aline\x09tab", b"bad\xff\xc2\x9b": r"bad\xff\xc2\x9b",
           "turn\u202ed".encode(): r"turn\xe2\x80\xaed", b"%s%n": "%s%n"}


@pytest.mark.parametrize("locale, foreign", [
    ("C.UTF-8", "é漢"), ("C", r"\xc3\xa9\xe6\xbc\xa2"), ("no_SUCH.UTF-8", r"\xc3\xa9\xe6\xbc\xa2")])
def test_awkward_names_stay_text(locale, foreign):
    names = [*AWKWARD, "é漢", "字" * 200, "last"]
    experiment = leaks_of({(name, name): 1000 - i for i, name in enumerate(names)})
    with Top(experiment, env=[f"LC_ALL={locale}"]) as top:
        functions = top.wait_for("has ended").functions()
        assert functions[:-2] == [*AWKWARD.values(), foreign]
        assert functions[-2].endswith("...") and functions[-1] == "last"
        top.press("Enter")
        assert top.wait_for("Callers").functions()[:2] == [functions[0]] * 2
        assert top.ask("pane_title") != "owned"
        assert top.output().isascii() == (locale != "C.UTF-8")


@pytest.mark.parametrize("ending, status", [
    ("q", 0), ("C-c", 0), (signal.SIGTERM, 0), (signal.SIGHUP, 0),
    (signal.SIGQUIT, 128 + signal.SIGQUIT)])
def test_the_terminal_is_restored(ending, status):
    with Service() as service, Top(service.experiment) as top:
        top.wait_for("Running")
        assert top.ask("alternate_on") == "1"
        if isinstance(ending, str):
            top.press(ending)
        else:
            os.kill(top.pid, ending)
        assert top.status() == status
        top.assert_restored()
        service.do("l")


@pytest.mark.parametrize("is_running", [True, False], ids=["running", "finished"])
def test_it_ends_when_the_terminal_hangs_up(is_running):
    with Service() as service:
        if not is_running:
            service.finish()
        with Top(service.experiment) as top:
            top.wait_for("Running" if is_running else "has ended")
            top.server.kill()
            assert (top.status(), top.errors()) == (0, "")


@pytest.mark.parametrize("arguments, options, complaint", [
    (["run.er"], {"env": ["TERM=no-such"]}, "does not know the terminal 'no-such'"),
    (["run.er"], {"env": ["TERM=dumb"]}, "cannot move its cursor"),
    (["run.er"], {"env": ["TERM="]}, "TERM is not set"),
    (["run.er"], {"around": ["sh", "-c", '"$@" </dev/null', "sh"]}, "standard input is none"),
    (["run.er"], {"around": ["sh", "-c", '"$@" >/dev/null', "sh"]}, "standard output is none"),
    (["missing.er"], {}, "missing.er"),
    ([], {}, "no experiment given"),
    (["--sort", "growht", "run.er"], {}, "did you mean 'growth'"),
])
def test_what_cannot_work_is_one_line_of_error(arguments, options, complaint):
    three_phases()
    with Top(*arguments, **options) as top:
        assert top.status() == 2
        assert complaint in top.errors() and top.errors().count("\n") == 1
        top.assert_restored()
