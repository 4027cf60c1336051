"""What estimates must say of examples/textbook.cu and tests/gpu/programs/stepped.cu."""

from counters_answers import TEXTBOOK, page
from harness import ROOT

# A part of the line that each fault is found at.
FAULTY_LINES = {
    "copy_width<unsigned char>": "out[tid()] = in[tid()];",
    "copy_strided": "out[i] = in[i];",
    "fma_bound<double>": "i < 1024",
    "mufu_bound": "__sinf(a)",
    "pointer_chase": "at = next[at];",
    "shared_column<0>": "sum += tile[lane][i % 32];",
    "barrier_imbalance": "__syncthreads();",
    "divergent": "a = a * .999f + 1;",
    "local_array": "scratch[i] = tid() + i;",
    "atomic_hotspot": "atomicAdd",
    "small_grid": "void small_grid(",
    "shared_limited": "void shared_limited(",
}
THREADS = 4096 * 256
# The distinct bytes read and written, from the source.
FOOTPRINTS = {
    "misaligned": (4 * THREADS, 4 * THREADS),
    "divided": (4 * THREADS, 4 * THREADS),
    "stencil": (4 * 2000 * 2000, 4 * 1998 * 1998),
    "column": (4 * 4096, 4 * THREADS),
    "row_sums": (4 * 16_000_000, 4 * 16),
    "triangle": (4 * 32 * 399, 4 * 264 * 256),
    "gather": (None, 4 * THREADS),
}


def check_textbook(report, *flags):
    source = (ROOT / "examples" / "textbook.cu").read_text().splitlines()
    kernels = page(report, "details", *flags)
    for name, (_, rule) in TEXTBOOK.items():
        findings = kernels[name]["findings"]
        assert kernels[name]["is_estimated"], name
        assert [finding["rule"] for finding in findings][:1] == [rule] * bool(rule), name
        if rule:
            assert FAULTY_LINES[name] in source[findings[0]["location"]["line"] - 1], name
            loads_addresses = name in ("local_array", "pointer_chase")
            guess = ", with a guess at loaded data" if loads_addresses else ""
            assert findings[0]["detail"].endswith(f"(estimated{guess})."), name


def check_footprints(report):
    kernels = page(report, "raw")
    for name, sides in FOOTPRINTS.items():
        for side, expected in zip(("read", "written"), sides, strict=True):
            found = kernels[name]["metrics"][f"derived__footprint_bytes_{side}"]
            assert found["is_estimated"]
            if expected is None:
                assert found["value"] is None and "loaded data" in found["caveat"]
            else:
                assert abs(found["value"] / expected - 1) < 0.03, (name, side)
