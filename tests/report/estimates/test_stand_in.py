"""From the collector to the estimates, with nvcc's code for each generation on a stand-in GPU."""

import json
import sys
from pathlib import Path

import estimates_answers as answers
import pytest
from counters_answers import page
from harness import BUILD, notices, scalar, tuples, warpglass
from record.live.programs import DRIVER, STAND_IN
from stand_ins import NVML

CUBINS = BUILD / "tests" / "report" / "estimates"
REPORT = "r.warpglass"
PRELUDE = f"""
import ctypes, struct, sys
cuda = ctypes.CDLL("{DRIVER}")
cuda.cuInit(0)
module = open(sys.argv[1], "rb").read()
cuda.load(module, len(module))
cuda.use(module)
IN, OUT = 0x7f00_0000_0000, 0x7f10_0000_0000

def launch(name, layout="", *values, grid=(4096, 1), block=(256, 1), pointers=(IN, OUT)):
    arguments = struct.pack(f"{{len(pointers)}}Q{{layout}}", *pointers, *values)
    sizes = (ctypes.c_uint * 6)(*grid, 1, *block, 1)
    cuda.launch_packed(name, sizes, arguments, ctypes.c_size_t(len(arguments)))
"""
# As `stepped` launches them.
LAUNCHES = """
launch(b"misaligned")
launch(b"divided", "ii", 4, 32)
launch(b"divided_wide", "qq", 4, 32)
launch(b"stencil", "ii", 2000, 2000, grid=(63, 250), block=(32, 8))
launch(b"column", "i", 1024, grid=(16, 256))
launch(b"row_sums", "q", 1000000, grid=(16, 1))
launch(b"triangle", "i", 400, grid=(264, 1))
launch(b"tree_sum")
launch(b"calls", "i", 8)
launch(b"cases", "i", 7)
launch(b"gather", pointers=(IN, IN, OUT))
"""
# Excess sectors and wavefronts for each warp, as an H100 counted them.
EXCESS = {
    "misaligned": (1, 0),
    "divided": (8, 0),
    "divided_wide": (4, 0),
    "column": (28, 0),
    "tree_sum": (0, 13.1),
    "calls": (28, 0),
}


def record(command, cubin, script, *flags, env=STAND_IN):
    program = sys.executable, "-c", PRELUDE + script, cubin
    return warpglass(command, "-o", "r", *flags, *program, env=env)


@pytest.mark.parametrize("code", ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120", "bare"])
def test_the_code_of_every_generation_gives_the_same_answers(code):
    record("kernels", CUBINS / f"{code}.cubin", LAUNCHES, "--no-counters")
    answers.check_footprints(REPORT)
    kernels = page(REPORT, "source")
    for name, expected in EXCESS.items():
        instructions = kernels[name]["instructions"]
        found = [
            sum(each[f"excess_{unit}"] for each in instructions) / (answers.THREADS / 32)
            for unit in ("sectors", "wavefronts")
        ]
        assert found == pytest.approx(expected, rel=0.01), name
    lacking = "SELECT DISTINCT name FROM unknown_instructions JOIN kernels ON id = kernel_id"
    assert tuples(REPORT, lacking + " WHERE unknown <> 'threads'") == [("gather",)]


def test_of_a_module_with_no_lines_only_the_launched_kernel_is_kept():
    record("kernels", CUBINS / "bare.cubin", 'launch(b"misaligned")', "--no-counters")
    assert scalar(REPORT, "SELECT sum(octet_length(zstd)) FROM stored.cubins") < 600
    assert "-lineinfo" in page(REPORT, "source")["misaligned"]["hint"]


@pytest.mark.parametrize("flags", [[], ["--no-counters"]], ids=["by-itself", "forced"])
def test_diagnose_explains_a_kernel_that_runs_once_with_its_time_on_the_timeline(flags):
    script = 'launch(b"divided", "ii", 4, 32, block=(32, 1)); cuda.synchronize()'
    flags = [*flags, "--format", "json"]
    result = record("diagnose", CUBINS / "sm_90.cubin", script, *flags, env=STAND_IN | NVML)
    kernel = page(REPORT, "source")["divided"]
    assert (kernel["duration_ns"], kernel["launches"]) == (pytest.approx(100_000, rel=0.01), 1)
    assert sum(line["excess_sectors"] for line in kernel["lines"]) == 8 * 4096
    assert [each["launches"] for each in json.loads(result.stdout)["kernels"]] == [1]


@pytest.mark.parametrize(
    ("is_busy", "flags", "is_refused"),
    [(True, [], True), (True, ["--share-gpu"], False), (False, [], False)],
)
def test_no_counters_are_taken_beside_another_program(is_busy, flags, is_refused):
    env = STAND_IN | NVML | ({"STAND_IN_BUSY_GPU": "1"} if is_busy else {})
    record("kernels", CUBINS / "sm_90.cubin", 'launch(b"misaligned")', *flags, env=env)
    assert ("another program is at work" in notices(REPORT)) == is_refused
    assert sum(line["excess_sectors"] for line in page(REPORT, "source")["misaligned"]["lines"]) > 0


@pytest.mark.parametrize("command", ["diagnose", "kernels"])
def test_a_launch_with_bad_arguments_gets_to_return_its_error(command):
    script = """
def words(*values):
    return (ctypes.c_void_p * len(values))(*values)
POINTER, SIZE, JUNK = 1, 2, 8
value, huge = ctypes.c_int(), ctypes.c_size_t(1 << 40)
at = ctypes.addressof
cuda.launch_invalid(b"misaligned", words(None), None)
cuda.launch_invalid(b"divided", words(at(value)), ctypes.c_void_p(JUNK))
cuda.launch_invalid(b"column", None, words(POINTER, at(value), SIZE, None, None))
cuda.launch_invalid(b"calls", None, words(POINTER, at(value), SIZE, at(huge), None))
launch(b"tree_sum")
print("survived")
"""
    result = record(command, CUBINS / "bare.cubin", script, "--no-counters", env=STAND_IN | NVML)
    assert "survived" in result.stdout + result.stderr


def traced_times(script):
    """The launches and microseconds of each measurement, and the argument that describes it."""
    script = f"""
def run(size, us):
    cuda.time_packed_launches(us)
    launch(b"calls", "i", size, block=(32, 1))
{script}
cuda.synchronize()
"""
    env = STAND_IN | NVML | {"WARPGLASS_KEEP_ARGUMENTS": "1"}
    record("diagnose", CUBINS / "bare.cubin", script, "--no-counters", env=env)
    sql = """SELECT launches, round(duration_ns / 1e5)::INT * 100, hex(arguments)
             FROM stored.measurements JOIN kernels ON id = kernel_id ORDER BY 2"""
    return [(launches, us, int(given[32:34], 16)) for launches, us, given in tuples(REPORT, sql)]


def test_a_cold_first_launch_stands_for_its_repeats():
    assert traced_times("for us in 900, 100, 100, 100: run(8, us)") == [(4, 100, 8)]


def test_of_shapes_with_like_times_the_commonest_describes_them():
    script = "run(1, 800)\nfor _ in range(12): run(2, 1000)"
    assert traced_times(script) == [(13, 1000, 2)]


def test_a_variant_with_other_resources_lends_no_time():
    script = """
run(8, 100)
cuda.use_shared_memory(4096)
for _ in range(3): run(9, 900)
"""
    assert traced_times(script) == [(1, 100, 8), (3, 900, 9)]


@pytest.mark.parametrize("command", ["diagnose", "kernels"])
def test_a_kernels_arguments_stay_out_of_the_report(command):
    script = 'launch(b"divided", "ii", 4, 32, block=(32, 1)); cuda.synchronize()'
    record(command, CUBINS / "bare.cubin", script, "--no-counters", env=STAND_IN | NVML)
    assert page(REPORT, "source")["divided"]["has_estimated_counts"]
    assert tuples(REPORT, "SELECT arguments FROM stored.measurements") == [(None,)]


def test_details_says_that_a_report_has_no_estimates():
    script = 'cuda.launch(b"unseen", 1)'
    record("kernels", CUBINS / "bare.cubin", script, "--no-counters")
    assert "the report has no estimates" in warpglass("details", REPORT, "--no-counters").stdout


def test_counters_that_are_refused_give_way_to_estimates_and_one_note():
    record("kernels", CUBINS / "sm_90.cubin", 'launch(b"misaligned")')
    assert page(REPORT, "source")["misaligned"]["has_estimated_counts"]
    assert notices(REPORT).count("Counters would add") == 1


def test_code_that_cannot_be_stepped_gets_a_notice():
    script = 'launch(b"misaligned", block=(2048, 1))'
    result = record("kernels", CUBINS / "bare.cubin", script, "--no-counters")
    assert "misaligned: the kernel could not be stepped" in result.stderr
    (warning,) = page(REPORT, "details")["misaligned"]["warnings"]
    assert "could not be stepped, because no launch can have its grid and block" in warning


def test_diff_marks_what_it_takes_from_estimates():
    for name, blocks in ("before", 1024), ("after", 4096):
        script = f'launch(b"misaligned", grid=({blocks}, 1))'
        record("kernels", CUBINS / "bare.cubin", script, "--no-counters")
        Path(REPORT).rename(f"{name}.warpglass")
    shown = " ".join(warpglass("diff", "before.warpglass", "after.warpglass").stdout.split())
    assert "~footprint 2.10 MB 8.39 MB" in shown
