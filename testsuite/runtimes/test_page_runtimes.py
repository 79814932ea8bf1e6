"""The page for Python, Java and an MPI job."""
from harness import COLLECT, JAVA_HOME, LIB, WORKLOADS, compile_java, record, require
from mpi import KINDS
from scripting import SCRIPT_FRAMES, interpreter


def line_with(path, text):
    return next(number for number, line in enumerate(path.read_text().splitlines(), 1)
                if text in line)


def test_python_leads_from_the_library_to_the_scripts_line(page):
    script = WORKLOADS / "documents.py"
    line = line_with(script, "json.loads")
    page.show(record(interpreter("python"), script, 3000, options=SCRIPT_FRAMES))
    page.choose("Allocations")
    assert page.assert_agrees()
    page.click("tr.opens", "raw_decode")
    assert f"<module> documents.py:{line}" in page.text("tr.open .callers")
    assert "json.loads" in page.text(".current")
    page.drag("#plot", 0.5, 0.9)
    assert page.assert_agrees()

    page.choose("Allocations")
    page.tab("Flame graph")
    page.click(".box.own", f"documents.py:{line}")
    assert [row[0].split()[0] for row in page.boxes()] == [
        "<module>", "loads", "JSONDecoder.decode", "JSONDecoder.raw_decode"]
    assert page.text(".box.own").startswith("<module>") and len(page.text(".box.own").split()) == 3
    page.click(".toggle", "Fold libraries")
    page.click(".box.own", f"documents.py:{line}")
    assert [row[0].split()[0] for row in page.boxes()] == ["<module>", "loads"]


def test_java_objects_and_the_jvms_own_memory(page):
    require(LIB / "java.so")
    compile_java()
    page.show("--source-dir", WORKLOADS, record(require(JAVA_HOME / "bin" / "java"), "-cp", ".",
                                                "Shop", 5000, options=("-j", "on")))
    page.choose("Leaked")
    places = page.assert_agrees()
    leak = line_with(WORKLOADS / "Shop.java", "// leak")
    assert max(places, key=places.get) == ("Shop.serve", leak)
    page.click("tr.opens", "Shop.serve")
    assert "AUDIT_TRAIL.add" in page.text(".current")
    page.click("#plot", x=0.8)
    assert page.assert_agrees()
    page.tab("Classes")
    assert page.table("#classes")[0]["Class"] == page.run_command()["classes"][0]["class"]
    page.tab("Places")
    page.select("#kind", "malloc")
    assert page.assert_agrees() and "malloc" in page.command()


def test_an_mpi_job_opens_rank_by_rank(page):
    mpi = KINDS["mpich"]()
    mpi.run(3, COLLECT, "-o", "job.er", mpi.compile("mpi_ranks.c"))
    page.show("job.er")
    assert page.assert_agrees() and "a sum of peaks" in page.text("#totals")
    peaks = [page.total()[1]]
    for rank in range(3):
        page.select("#scope", f"Rank {rank}")
        page.choose("At the peak")
        peaks.append(page.total()[1])
        page.drag("#plot", 0, 0.95)
        page.choose("Allocated in range")
        assert page.assert_agrees()
    assert peaks[0] == sum(peaks[1:]) and peaks[1] < peaks[2] < peaks[3]
