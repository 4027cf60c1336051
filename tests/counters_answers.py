"""What is known of examples/textbook.cu, for reports recorded now and earlier on Hopper."""

import json

from harness import scalar, warpglass

SECTORS = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"
REQUESTS = "l1tex__t_requests_pipe_lsu_mem_global_op_ld.sum"

# Each kernel's allowed verdicts, and its top finding.
TEXTBOOK = {
    "copy_width<unsigned char>": ("latency", "narrow-access"),
    "copy_width<float>": ("memory", None),
    "copy_width<float2>": ("memory", None),
    "copy_width<float4>": ("memory", None),
    "copy_strided": ("memory latency", "uncoalesced-access"),
    "add_scalar": ("memory", None),
    "add_float4": ("memory", None),
    "fma_bound<float>": ("compute", None),
    "fma_bound<double>": ("compute", "fp64-bound"),
    "mufu_bound": ("compute", "special-function-bound"),
    "pointer_chase": ("latency", "dependent-loads"),
    "shared_column<0>": ("memory", "bank-conflicts"),
    "shared_column<1>": ("balanced", None),
    "barrier_imbalance": ("latency", "barrier-imbalance"),
    "divergent": ("compute", "divergence"),
    "local_array": ("memory", "local-memory"),
    "atomic_hotspot": ("latency", "atomic-contention"),
    "small_grid": ("latency", "small-grid"),
    "shared_limited": ("latency", "low-occupancy"),
}
# Four bytes a thread are too few in flight to fill its faster DRAM.
ON_AN_H200 = {"copy_width<float>": ("latency", None)}
GUILTY_LINES = {
    "copy_strided": "out[i] = in[i];",
    "shared_column<0>": "sum += tile[lane][i % 32];",
    "pointer_chase": "at = next[at];",
}


def page(report, name, *flags):
    """A page's kernels, by their names without return type and parameters."""
    result = warpglass("details", report, "--page", name, "--format", "json", *flags)
    kernels = json.loads(result.stdout)["kernels"]
    return {kernel["name"].removeprefix("void ").split("(")[0]: kernel for kernel in kernels}


def table(kernel, name):
    tables = (table for section in kernel["sections"] for table in section["tables"])
    return next(table["rows"] for table in tables if table["name"] == name)


def check_verdicts(report):
    kernels = page(report, "details")
    is_h200 = scalar(report, "SELECT bool_or(name LIKE '%H200%') FROM devices")
    for name, (bounds, rule) in (TEXTBOOK | ON_AN_H200 if is_h200 else TEXTBOOK).items():
        assert kernels[name]["bound"] in bounds.split(), name
        assert [finding["rule"] for finding in kernels[name]["findings"]][:1] == [rule] * bool(rule)
        assert kernels[name]["warnings"] == [], name
    assert kernels["shared_column<0>"]["limiter"] == "shared"
    for name, stall, least in [
        ("pointer_chase", "Long scoreboard", 95),
        ("barrier_imbalance", "Barrier", 80),
        ("local_array", "LG throttle", 50),
        ("mufu_bound", "MIO throttle", 30),
    ]:
        top = table(kernels[name], "stalls")[0]
        assert top["Stall"] == stall
        assert top["Share (%)"] > least


def check_counts(report):
    kernels = page(report, "raw")

    def value(kernel, metric):
        return kernels[kernel]["metrics"][metric]["value"]

    for word, width in [("unsigned char", 1), ("float", 4), ("float2", 8), ("float4", 16)]:
        assert value(f"copy_width<{word}>", SECTORS) == 8_388_608
        assert value(f"copy_width<{word}>", REQUESTS) == 8_388_608 / width
    assert value("copy_width<float>", "smsp__inst_executed.sum") == 27_262_976
    assert abs(value("copy_width<float4>", "dram__bytes_read.sum") / 2**28 - 1) < 0.02
    assert value("copy_strided", SECTORS) == 67_108_864
    assert value("copy_strided", "derived__global_sectors_ideal") == 2 * 8_388_608
    assert value("shared_column<0>", "derived__shared_wavefronts") == 134_348_800
    assert value("shared_column<0>", "derived__shared_wavefronts_ideal") == 4_325_376
    assert value("shared_column<1>", "derived__shared_wavefronts") == 4_325_376
    active = ".avg.pct_of_peak_sustained_active"
    assert value("fma_bound<float>", "sm__pipe_fma_cycles_active" + active) > 96
    assert value("fma_bound<double>", "sm__pipe_fp64_cycles_active" + active) > 98
    assert abs(value("fma_bound<float>", "derived__flops_fp32") / (2**20 * 4096 * 2) - 1) < 0.001
    threads = value("divergent", "smsp__thread_inst_executed_per_inst_executed.ratio")
    assert round(threads, 1) == 1.6
    assert value("shared_limited", "launch__occupancy") == 12.5
    assert value("small_grid", "launch__grid_size") == 8


def check_guilty_lines(report):
    source = page(report, "source")
    details = page(report, "details")
    for name, code in GUILTY_LINES.items():
        hottest = source[name]["hottest"][0]
        assert hottest["text"].strip() == code
        assert details[name]["findings"][0]["location"]["line"] == hottest["line"]


def check_libraries(report):
    """For a report of tests/gpu/counters/libraries.py."""
    kernels = list(page(report, "details").values())
    product, single, added, attention, _ = kernels
    tensor = next(row for row in table(product, "arithmetic") if row["Type"] == "Tensor BF16")
    assert abs(tensor["Operations"] / (2 * 4096**3) - 1) < 0.02
    assert 50 < tensor["Of peak (%)"] <= 100
    assert product["limiter"] == "Tensor pipe"
    assert product["findings"] == added["findings"] == attention["findings"] == []
    assert single["findings"][0]["rule"] == "tensor-cores-unused"
    source = page(report, "source")
    assert "tl.load(source + offsets)" in source["tuned_add"]["hottest"][0]["text"]
    assert source["compiled_double"]["hottest"][0]["line"] == 3
    assert "-lineinfo" in next(iter(source.values()))["hint"]
