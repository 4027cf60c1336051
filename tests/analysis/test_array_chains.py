"""Chains of hand-written kernels, from nvcc's code to the finding.

The kernels of links.cu are stepped once, as on an H100. Each test puts some of them in a loop, with
arrays of its own choice, and each takes a little longer than its bytes need.
"""

import contextlib

import duckdb
import pytest
from analysis.programs import US, Program, analysis
from analysis.test_kernel_structure import diagnosed, estimated_again, memory_us
from harness import BUILD, DATA

COUNT = 4096 * 4096
PASS_US = memory_us(4 * COUNT)
FIRST, SPACING = 0x7F00_0000_0000, 2**36
POINTERS = f"pointers=[{FIRST} + at * {SPACING} for at in range({{}})]"
LINE = f"grid=({COUNT // 256}, 1)"
SQUARE = "grid=(128, 512), block=(32, 8)"
# The pointers that each takes, and the rest of its call.
KERNELS = {
    "square": (2, LINE),
    "add": (3, LINE),
    "halve_by_strides": (2, f"'i', {COUNT}, grid=(1056, 1)"),
    "copy": (2, LINE),
    "smooth": (2, SQUARE),
    "set_edges": (1, "grid=(16, 1)"),
    "sum": (2, LINE),
    "scale": (3, LINE),
    "transpose": (2, LINE),
    "reverse": (2, LINE),
    "gather": (3, LINE),
    "butterfly": (1, f"grid=({COUNT // 512}, 1)"),
    "multiply": (3, SQUARE),
}
STEPS = 10


def read_estimates(report):
    """The metrics and the arrays of each kernel, in the order of their launches."""
    with duckdb.connect(report) as database:

        def rows(table, kernel):
            sql = f"SELECT t FROM stored.{table} t WHERE kernel_id = $1"
            return [row for (row,) in database.execute(sql, [kernel]).fetchall()]

        kernels = database.execute("SELECT id, name FROM kernels ORDER BY id").fetchall()
        return {
            name: (rows("estimated_metrics", kernel), rows("estimated_arrays", kernel))
            for kernel, name in kernels
        }


@pytest.fixture(scope="module")
def estimates(tmp_path_factory):
    launches = {
        name: (2.2 * PASS_US, f"{rest}, {POINTERS.format(pointers)}")
        for name, (pointers, rest) in KERNELS.items()
    }
    folder = tmp_path_factory.mktemp("links")
    with contextlib.chdir(folder), pytest.MonkeyPatch.context() as patch:
        patch.setenv("WARPGLASS_SESSIONS", str(folder / "sessions"))
        diagnosed(BUILD / "tests" / "analysis" / "links.cubin", launches)
    return read_estimates(folder / "timed.warpglass")


def analysed_loop(launches):
    """Each of a step's launches has a name, metrics and arrays."""
    program = Program()
    program.tables["devices"][0] |= {"sm_count": 132, "memory_bytes_per_second": 3.352e12}
    seen = set()
    for name, metrics, arrays in launches * STEPS:
        moved = sum(array["bytes"] for array in arrays) or 12 * COUNT
        ns = int(max(2, 1.05 * memory_us(moved)) * US)
        program.launch(ns, name)
        if name not in seen:
            seen.add(name)
            kernel = {"kernel_id": program.tables["kernels"][-1]["id"]}
            program.add("kernel_metrics", **kernel, metric="gpu__time_duration.sum", value=ns)
            for table, rows in (("estimated_metrics", metrics), ("estimated_arrays", arrays)):
                program.tables[table] += [row | kernel for row in rows]
    program.wait()
    return analysis(program.save())


def analysed(estimates, step):
    """A step is written as "square a b, copy b a", with a letter for each array."""

    def moved(array, letters):
        pointer, offset = divmod(array["address"] - FIRST, SPACING)
        return array | {"address": ord(letters[pointer]) * SPACING + offset}

    launches = []
    for name, *letters in map(str.split, step.split(", ")):
        metrics, arrays = estimates[name]
        launches.append((name, metrics, [moved(array, letters) for array in arrays]))
    return analysed_loop(launches)


def chains(found):
    return [finding for finding in found["findings"] if finding["rule"] == "unfused-chain"]


@pytest.mark.parametrize(
    ("step", "names", "passes"),
    [
        ("square a b, add b c d, halve_by_strides d e", "square, add and halve_by_strides", 4),
        ("square a b, smooth b c", "square and smooth", 2),
        ("square a b, set_edges b, smooth b c", "square and smooth", 2),
        ("square a b, sum b t", "square and sum", 2),
        ("square a b, smooth a c", "square and smooth", 1),
        # The transpose needs b, which is still written.
        ("square a b, smooth b c, transpose b d", "square and smooth", 1),
        # The sum's result is there only once its kernel has ended.
        ("square a b, sum b t, scale b t c", "square and sum", 1),
    ],
)
def test_fusing_saves_the_passes_that_nothing_else_needs(estimates, step, names, passes):
    (chain,) = chains(analysed(estimates, step))
    assert chain["detail"].startswith(f"{names} run in a row") and "one kernel" in chain["advice"]
    evidence = {each["name"]: each["value"] for each in chain["evidence"]}
    assert evidence["bytes saved"] == pytest.approx(passes * 4 * COUNT, rel=0.01)


def test_the_gain_and_the_floor_are_those_of_one_kernel(estimates):
    found = analysed(estimates, "square a b, add b c d, halve_by_strides d e")
    assert chains(found)[0]["speedup"] == pytest.approx(7 / 3, rel=0.05)
    assert found["steady_floor"]["floor_ns"] == pytest.approx(STEPS * 3 * PASS_US * US, rel=0.03)


def test_a_copy_back_is_a_swap_of_pointers(estimates):
    (chain,) = chains(analysed(estimates, "smooth a b, set_edges b, copy b a"))
    assert chain["title"] == "copy only copies results back" and "swap" in chain["advice"]
    assert chain["speedup"] == pytest.approx(2, rel=0.1)
    (chain,) = chains(analysed(estimates, "smooth a b, square b a"))
    assert "swap" not in chain["advice"]


@pytest.mark.parametrize(
    "step",
    [
        "square a b, smooth c d",
        "square a a, square a a",
        "square a b, smooth a b",
        "sum a t, scale a t b",
        "square a b, transpose b c, smooth c d",
        "square a b, reverse b c, smooth c d",
        "square a b, gather b p c, smooth c d",
        "square a b, butterfly b, smooth b c",
        "square a b, multiply b w c, smooth c d",
    ],
)
def test_kernels_that_cannot_plainly_be_fused_are_no_chain(estimates, step):
    assert not chains(analysed(estimates, step))


def test_the_textbook_kernels_share_their_arrays_but_are_no_chain():
    estimated_again(DATA / "estimates" / "textbook.warpglass")
    kernels = read_estimates("timed.warpglass").values()
    assert sum(any(array["is_local"] for array in arrays) for _, arrays in kernels) >= 6
    launches = [(f"kernel_{at}", *estimate) for at, estimate in enumerate(kernels)]
    assert not chains(analysed_loop(launches))
