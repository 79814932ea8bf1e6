"""`--sample`: estimates without bias, and frees that match the samples exactly."""
import math
import statistics

import pytest

from harness import analyzer, compile_program, compile_text, record, report, sums

MEAN = 4096
SEEDS = range(1, 13)
SITES = {"tiny": (200000, 8), "small": (200000, 88), "medium": (200000, 4000),
         "before_growth": (40000, 3000), "after_growth": (40000, 1096), "empty": (40000, 0),
         "leaking": (40000, 512), "huge": (10, 1000000)}


def sampled(seed):
    return record("./sampled_patterns", options=["--sample", MEAN, "--seed", seed])


def build():
    compile_program("sampled_patterns.c", "-O0")


@pytest.mark.unsanitized
def test_estimates_have_no_bias():
    build()
    reports = [report(sampled(seed)) for seed in SEEDS]
    for site, (count, size) in SITES.items():
        runs = [sums(heap, site) for heap in reports]
        chance = -math.expm1(-max(size, 1) / MEAN)
        error_of_mean = math.sqrt(count * (1 - chance) / chance / len(runs))
        tolerance = 4 * error_of_mean + 1
        assert abs(statistics.mean(run["allocs"] for run in runs) - count) <= tolerance, site
        assert abs(statistics.mean(run["bytes"] for run in runs) - count * size) <= \
            tolerance * size, site
        for run in runs:
            assert run["leaked_bytes"] == (run["bytes"] if site == "leaking" else 0), site


def test_counts_have_no_bias_when_each_stack_has_one_sample():
    """Such a sample stands for 1.58 blocks, so rounding each stack alike would add a quarter."""
    program = compile_text(f"""
        #include <stdlib.h>
        void branch(int depth)
        {{
            if (depth == 0)
                return free(malloc({MEAN}));
            branch(depth - 1);
            branch(depth - 1);
        }}
        int main(void) {{ branch(13); }}""", "-O0", "-fno-builtin")
    totals = report(record(program, options=["--sample", MEAN, "--seed", 1]))["totals"]
    assert abs(totals["allocs"] - 8192) < 4 * math.sqrt(8192 * (math.e - 1) ** -1)


@pytest.mark.unsanitized
def test_a_seed_repeats_its_samples():
    build()
    totals = [report(sampled(seed))["totals"]["bytes"] for seed in (5, 5, 0, 0)]
    assert totals[0] == totals[1] != totals[2] == totals[3]


def test_unsampled_blocks_write_nothing():
    build()
    experiment = record("./sampled_patterns", options=["--sample", 1 << 20, "--seed", 1])
    samples = sum(count * size for count, size in SITES.values()) >> 20
    assert (experiment / "heaptrace").stat().st_size < 4 * samples * 2 * 56
    assert "estimate" in analyzer(experiment).stdout
