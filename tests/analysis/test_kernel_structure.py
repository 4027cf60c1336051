"""Hand-written kernels of bench/pairs, from nvcc's and Triton's code to their findings.

Their code is stepped as on an H100. Their times are not measured: each test gives its own.
Only STEPPED is a recording, with counters.
"""

import json
import lzma
import subprocess
from pathlib import Path

import duckdb
import pytest
from analysis.programs import US, analysis
from harness import BUILD, DATA, ROOT, warpglass
from record.live.programs import STAND_IN
from report.estimates.test_stand_in import record

MATRIX_BYTES = 4 * 16384 * 4096
STEPPED = DATA / "estimates" / "stepped.warpglass"
THREE = "pointers=(IN, OUT, OUT + 2**36)"


def memory_us(size):
    return size / (0.93 * 3.352e6)


def kernels_of(report):
    details = json.loads(warpglass("details", report, "-f", "json").stdout)
    return {kernel["name"].partition("(")[0]: kernel for kernel in details["kernels"]}


def estimated_again(report):
    again = BUILD / "tests" / "report" / "estimates" / "estimate_again"
    subprocess.run([again, report, "timed.warpglass"], check=True, capture_output=True)
    return kernels_of("timed.warpglass")


def diagnosed(cubin, launches):
    """The kernels by name. `launches` has each one's microseconds and the rest of its call."""
    script = "\n".join(f"launch(b'{name}', {rest})" for name, (_, rest) in launches.items())
    record(
        "kernels", cubin, script, "--no-counters", env=STAND_IN | {"WARPGLASS_KEEP_ARGUMENTS": "1"}
    )
    with duckdb.connect("r.warpglass") as report:
        report.execute("""
            UPDATE stored.devices SET name = 'NVIDIA H100 80GB HBM3', compute_major = 9,
                compute_minor = 0, sm_count = 132, l2_bytes = 50e6, clock_khz = 1980000,
                memory_bytes_per_second = 3.352e12;
            UPDATE stored.launch_configs SET registers = 32;
            DELETE FROM stored.kernel_metrics""")
        for name, (us, _) in launches.items():
            ids = "SELECT id FROM kernels WHERE name = $2"
            report.execute(
                f"UPDATE stored.kernels SET duration_ns = $1 WHERE id IN ({ids})", [us * US, name]
            )
            report.execute(
                "INSERT INTO stored.kernel_metrics (kernel_id, metric, value, unit) "
                f"SELECT id, 'gpu__time_duration.sum', $1, 'ns' FROM ({ids})",
                [us * US, name],
            )
    return estimated_again("r.warpglass")


def in_cuda(launches):
    return diagnosed(BUILD / "bench" / "bin" / "kernel_pairs.cubin", launches)


def in_triton(file, name, us, rest):
    packed = ROOT / "tests" / "data" / "analysis" / "triton" / f"{file}.cubin.xz"
    Path("k.cubin").write_bytes(lzma.decompress(packed.read_bytes()))
    return diagnosed("k.cubin", {name: (us, rest)})[name]


def only_finding(kernel, rule):
    assert [finding["rule"] for finding in kernel["findings"]] == [rule], kernel["name"]
    (finding,) = kernel["findings"]
    assert finding["speedup_low"] <= finding["speedup"] <= finding["speedup_high"]
    assert finding["speedup_high"] <= 2.001 * finding["speedup_low"]
    return finding | {"after_us": kernel["duration_ns"] / US / finding["speedup"]}


def test_matmuls_are_told_their_tiles():
    def product(rows, columns):
        return f"'i', 2048, grid=({128 // columns}, {128 // rows}), block=(16, 16), {THREE}"

    kernels = in_cuda(
        {
            "multiply_plainly": (3500, product(1, 1)),
            "multiply_1_by_1": (2100, product(1, 1)),
            "multiply_8_by_1": (950, product(8, 1)),
            "multiply_8_by_8": (560, product(8, 8)),
        }
    )
    only_finding(kernels.pop("multiply_8_by_8"), "tensor-cores-unused")
    floor_us = 2 * 2048**3 / (0.81 * 66.9e6)
    for name, kernel in kernels.items():
        (finding,) = [each for each in kernel["findings"] if not each["changes_results"]]
        assert finding["rule"] == "small-tiles" and "8 by 8" in finding["advice"]
        assert ("Stage the operands" in finding["advice"]) == (name == "multiply_plainly")
        after_us = kernel["duration_ns"] / US / finding["speedup"]
        assert after_us == pytest.approx(floor_us / 0.68, rel=0.02)


def test_a_wrong_mapping_is_one_finding_whose_gain_comes_from_the_floor():
    kernels = in_cuda(
        {
            "softmax_by_thread": (4000, "'i', 4096, grid=(64, 1)"),
            "normalize_by_thread": (1500, "'i', 512, grid=(512, 1)"),
            "apply_by_thread": (900, f"'i', 4096, grid=(64, 1), {THREE}"),
            "softmax_in_passes": (400, "'i', 16384, grid=(4096, 1)"),
            "scale_each": (1300, "grid=(2**21, 1), block=(32, 1)"),
            "sum_columns": (1500, "'ii', 16384, 4096, grid=(16, 1)"),
            "transpose_directly": (900, "'i', 8192, grid=(256, 256), block=(32, 8)"),
            "ramps_of_any_size": (260, "'qqq', 100, 60, 40, grid=(65536, 1)"),
        }
    )
    for name, matrices, advice in [
        ("softmax_by_thread", 2, "a block of 256 threads"),
        ("normalize_by_thread", 2, "a warp"),
        ("apply_by_thread", 1, "a block of 256 threads"),
    ]:
        finding = only_finding(kernels[name], "thread-per-row")
        assert advice in finding["advice"]
        floor_us = memory_us(matrices * MATRIX_BYTES)
        assert finding["after_us"] == pytest.approx(floor_us / 0.94, rel=0.03)
    passes = only_finding(kernels["softmax_in_passes"], "repeated-passes")
    assert passes["detail"].startswith("3 loops") and "256 B a thread" in passes["advice"]
    only_finding(kernels["scale_each"], "tiny-blocks")
    assert "528 blocks" in only_finding(kernels["sum_columns"], "small-grid")["advice"]
    only_finding(kernels["transpose_directly"], "uncoalesced-access")
    only_finding(kernels["ramps_of_any_size"], "integer-bound")


def test_needless_precision_and_sums_that_take_the_long_way():
    kernels = in_cuda(
        {
            "waves_exactly": (2500, "'i', 16, grid=(2**18, 1)"),
            "waves_quickly": (560, "'i', 16, grid=(2**18, 1)"),
            "relax_by_doubles": (1100, "'i', 32, grid=(2**18, 1)"),
            "sum_by_halving": (300, "grid=(2**18, 1)"),
            "add_layers_in_memory": (200, "'i', 64, grid=(4096, 1)"),
        }
    )
    exact = only_finding(kernels["waves_exactly"], "exact-math")
    assert exact["changes_results"] and "--use_fast_math" in exact["advice"]
    assert "exact-math" not in [each["rule"] for each in kernels["waves_quickly"]["findings"]]
    assert "0.5f" in only_finding(kernels["relax_by_doubles"], "fp64-bound")["advice"]
    joined = kernels["sum_by_halving"]["findings"][0]
    assert joined["rule"] == "tiny-blocks" and "__shfl_down_sync" in joined["advice"]
    stored = only_finding(kernels["add_layers_in_memory"], "poor-locality")
    assert stored["detail"].startswith("Each result is stored 65 times")


def test_a_block_with_one_atomic_and_one_load_a_thread_comes_to_the_floor():
    kernel = in_cuda({"add_each_block": (560, "grid=(2**18, 1)")})["add_each_block"]
    top = kernel["findings"][0]
    assert top["rule"] in ("atomic-contention", "tiny-blocks")
    assert 560 / top["speedup"] == pytest.approx(memory_us(MATRIX_BYTES) / 0.96, rel=0.1)


def test_a_warp_on_a_short_row_is_told_to_take_several():
    rest = "grid=(16384, 1)"
    kernels = in_cuda({"scale_by_warp": (700, rest), "scale_by_eights": (200, rest)})
    finding = only_finding(kernels["scale_by_warp"], "divergence")
    assert finding["detail"].startswith("8.0 of 32 threads take part in an average load")
    assert "several rows" in finding["advice"]
    assert kernels["scale_by_eights"]["findings"] == []


def test_kernels_with_a_fault_at_one_line_have_one_finding():
    launches = {"waves_up": (2500, "grid=(2**18, 1)"), "waves_down": (2500, "grid=(2**18, 1)")}
    kernels = diagnosed(BUILD / "tests" / "analysis" / "lookalikes.cubin", launches)
    speedup = only_finding(kernels["waves_up"], "exact-math")["speedup"]
    (finding,) = analysis("timed.warpglass")["findings"]
    assert "the 2 kernels" in finding["detail"]
    assert finding["saving_ns"] == pytest.approx(2 * 2500 * US * (1 - 1 / speedup), rel=0.05)


def test_lookalikes_are_promised_no_new_kernel():
    kernels = diagnosed(
        BUILD / "tests" / "analysis" / "lookalikes.cubin",
        {
            "hash_rows": (240, "'i', 256, grid=(1024, 1)"),
            "rank_in_table": (2000, "'i', 2**18, grid=(1024, 1)"),
            "transpose_by_thread": (3000, "'i', 8192, grid=(32, 1)"),
            "sweep_in_place": (1500, "'ii', 16, 32, grid=(4096, 1)"),
            "sum_column_by_block": (370, "'i', 2**17, grid=(512, 1)"),
            "count_draws": (2200, "'i', 1000, grid=(32768, 1)"),
            "raise_flag": (600, "grid=(2**18, 1)"),
        },
    )
    # It issues an instruction in nearly every cycle, and another mapping drops few of them.
    assert all(each["speedup"] < 1.2 for each in kernels["hash_rows"]["findings"])
    assert kernels["rank_in_table"]["findings"] == []
    # A warp for each row would scatter its stores instead of its loads.
    advice = only_finding(kernels["transpose_by_thread"], "thread-per-row")["advice"]
    assert "tiles of 32 by 32" in advice and "each row to" not in advice
    assert "is stored" not in str(kernels["sweep_in_place"]["findings"])
    only_finding(kernels["sum_column_by_block"], "uncoalesced-access")
    assert kernels["count_draws"]["findings"] == []
    only_finding(kernels["raise_flag"], "tiny-blocks")


def test_the_time_tells_whether_atomics_with_loaded_addresses_contend():
    crowded = in_cuda({"count_globally": (4370, "grid=(65536, 1)")})["count_globally"]
    assert "with a guess" in only_finding(crowded, "atomic-contention")["detail"]
    Path("r.warpglass").unlink()
    Path("timed.warpglass").unlink()
    scattered = in_cuda({"count_globally": (700, "grid=(65536, 1)")})["count_globally"]
    assert "atomic-contention" not in [each["rule"] for each in scattered["findings"]]


def test_a_loaded_angle_is_guessed_to_need_no_slow_path():
    kernels = in_cuda({"waves_exactly": (2036, "'i', 16, grid=(262144, 1)")})
    # Its fix measured 3.76 times as fast on an H100.
    assert only_finding(kernels["waves_exactly"], "exact-math")["speedup"] == pytest.approx(
        3.76, rel=0.2
    )


def test_a_short_sum_of_data_in_l2_is_no_matmul():
    only_finding(kernels_of(STEPPED)["shared_widths"], "bank-conflicts")


def test_a_block_that_moves_many_sectors_for_its_few_bytes_is_not_tiny():
    only_finding(estimated_again(STEPPED)["column"], "uncoalesced-access")


GOOD_KERNELS = {
    "softmax_held": (2, "grid=(16384, 1)"),
    "apply_by_warp": (1, f"'i', 4096, grid=(2048, 1), {THREE}"),
    "scale_fours": (2, "grid=(65536, 1)"),
    "transpose_padded": (2, "'i', 8192, grid=(256, 256), block=(32, 8)"),
}


@pytest.mark.parametrize("slowness", [1.15, 4])
def test_a_kernel_with_no_fault_is_healthy_only_near_its_floor(slowness):
    floors_us = {name: memory_us(count * MATRIX_BYTES) for name, (count, _) in GOOD_KERNELS.items()}
    kernels = in_cuda(
        {name: (round(slowness * floors_us[name]), each[1]) for name, each in GOOD_KERNELS.items()}
    )
    found = analysis("timed.warpglass")
    screen = warpglass("analyze", "timed.warpglass").stdout
    assert found["findings"] == []
    for summary in found["kernels"]:
        assert summary["floor_ns"] == pytest.approx(floors_us[summary["name"]] * US, rel=0.02)
    is_near = slowness < 1.3
    assert ("No findings." in screen, "Unexplained" in screen) == (is_near, not is_near)
    for name, kernel in kernels.items():
        file = "rows.cuh:" if name in ("softmax_held", "apply_by_warp") else "access.cuh:"
        words = ["near its floor"] if is_near else ["4.0 times", "main stall", file]
        assert all(each in kernel["outlook"] for each in words), kernel["outlook"]


def triton_matmul(side, us):
    shape = f"grid=({4096 // side}, {4096 // side}), block=({256 if side > 64 else 128}, 1)"
    # Triton adds two pointers of its own, to scratch memory.
    rest = f"'iqq', 4096, 0, 0, {shape}, {THREE}"
    return in_triton(f"tiles_of_{side}", "multiply", us, rest)


@pytest.mark.parametrize(("side", "us"), [(16, 4000), (32, 1300)])
def test_a_triton_matmul_is_told_its_block_sizes(side, us):
    finding = only_finding(triton_matmul(side, us), "small-tiles")
    assert f"tiles of {side} by {side}" in finding["detail"]
    assert "128 by 128" in finding["advice"] and "num_warps=8" in finding["advice"]
    assert finding["after_us"] == pytest.approx(
        2 * 4096**3 / (0.81 * 4096 * 132 * 1980) / 0.78, rel=0.03
    )
    assert finding["location"]["file"].endswith("triton_pairs.py")


def test_a_triton_matmul_of_an_odd_size_is_told_to_pad_it():
    rest = f"'iqq', 4095, 0, 0, grid=(31, 31), block=(256, 1), {THREE}"
    finding = only_finding(in_triton("odd_tiles_of_128", "multiply", 1200, rest), "odd-size")
    assert "multiple of 64" in finding["advice"] and "one value at a time" in finding["detail"]


def test_a_triton_matmul_with_large_blocks_has_no_finding():
    assert triton_matmul(128, 250)["findings"] == []


@pytest.mark.parametrize(
    ("file", "name", "us", "rest", "rule", "advice"),
    [
        (
            "blocks_of_64",
            "add",
            700,
            f"'qq', 0, 0, grid=(2**20, 1), {THREE}",
            "tiny-blocks",
            "1024",
        ),
        (None, "softmax_in_passes", 400, "'iqq', 16384, 0, 0", "repeated-passes", "whole row"),
        (None, "norms_by_column", 900, "'iqq', 2048, 0, 0, grid=(256, 1)", "thread-per-row", "tl."),
    ],
)
def test_other_triton_faults_are_told_in_its_terms(file, name, us, rest, rule, advice):
    kernel = in_triton(file or name, name, us, f"{rest}, block=(128, 1)")
    assert advice in only_finding(kernel, rule)["advice"]
