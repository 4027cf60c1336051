"""Floors and the rules about the GPU's work, on simulated programs whose answers are arithmetic."""

import json
import math

import pytest
from analysis.models import H100, Model
from analysis.programs import MS, US, Program, analysis, loop, rules
from harness import warpglass

STEPS = 10
BANDWIDTH = 0.93 * H100["memory_bytes_per_second"]
BF16_RATE = 0.81 * 989.4e12
SIZES = {"bfloat16": 2, "float32": 4}


def moving_ns(size):
    return 1e9 * size / BANDWIDTH


class Eager(Model):
    def run(self, name, family, shapes, result, ns=None, dtype="bfloat16", flops=0, **where):
        """An operator that, unless `ns` is given, runs at its floor."""
        size = sum(map(math.prod, [*shapes, result])) * SIZES[dtype]
        work = {"family": family, "math_dtype": dtype, "flops": flops, "bytes": size}
        origin = self.origin(where.get("line", 7), where.get("module"))
        types = json.dumps([dtype] * len(shapes))
        phase = where.get("phase", "forward")
        with self.operator(f"aten::{name}", phase, origin, shapes, dtypes=types, **work):
            self.launch(ns or round(moving_ns(size)), where.get("kernel", f"at::native::{name}"))

    def pointwise(self, name, *shapes, **more):
        self.run(name, "elementwise", list(shapes), max(shapes, key=math.prod), **more)

    def multiply(self, left, right, ns=None, **more):
        flops = 2 * math.prod(left) * right[-1]
        name, result = "bmm" if len(left) == 3 else "mm", [*left[:-1], right[-1]]
        ns = ns or round(1e9 * flops / BF16_RATE)
        self.run(
            name, "matmul", [left, right], result, ns, flops=flops, **{"kernel": "gemm"} | more
        )


def report_of(body):
    model = Eager()
    for _ in model.steps(STEPS):
        body(model)
    model.wait()
    return model.save()


def checked(body):
    """The analysis, once it is known that no saving passes the floor."""
    found = analysis(report_of(body))
    step_ns = found["steady_unprofiled_ns"] / STEPS
    for finding in found["findings"]:
        assert 1 <= finding["speedup_low"] <= finding["speedup"] <= finding["speedup_high"]
        assert step_ns / finding["speedup_high"] >= 0.999 * found["floor_ns"]
        assert finding["speedup_high"] <= 2.001 * finding["speedup_low"]
        assert found["combined_saving_ns"] >= finding["saving_ns"]
    return found


def after_ns(found):
    return found["steady_unprofiled_ns"] / STEPS / found["findings"][0]["speedup"]


SQUARE = [8192, 8192]
SQUARE_NS = 1e9 * 2 * 8192**3 / BF16_RATE
SQUARE_BYTES = 2 * 8192**2


def test_a_program_at_its_floor_has_no_findings():
    report = report_of(lambda model: model.multiply(SQUARE, SQUARE))
    found = analysis(report)
    assert found["floor_ns"] == pytest.approx(SQUARE_NS, rel=0.01)
    assert found["kernels"][0]["floor_ns"] == pytest.approx(STEPS * SQUARE_NS, rel=0.01)
    assert found["mfu"] == pytest.approx(0.81, rel=0.01)
    screen = warpglass("analyze", report).stdout
    assert "No findings." in screen and "MFU 81%" in screen.splitlines()[1]


def test_a_gap_that_no_rule_explains_is_shown_with_its_line():
    report = report_of(lambda model: model.multiply(SQUARE, SQUARE, round(4 * SQUARE_NS), line=31))
    screen = warpglass("analyze", report).stdout
    assert "No findings" not in screen
    assert "10 steps of 5.49 ms" in screen and "floor 1.37 ms" in screen
    assert "Unexplained: 4.12 ms a step" in screen and "gemm at train.py:31" in screen


def test_unknown_work_counts_with_its_time_and_says_so():
    report = loop(lambda program, _: program.launch(2 * MS))
    found = analysis(report)
    assert found["kernels"][0]["floor_ns"] is None
    assert found["floor_ns"] == pytest.approx(2 * MS, rel=0.01)
    screen = warpglass("analyze", report).stdout
    assert "100% of the floor is only the time of kernels" in screen
    assert "No findings." not in screen and "MFU" not in screen


def test_a_slow_clock_raises_the_floor():
    def body(model):
        model.multiply(SQUARE, SQUARE, 5 * MS)
        model.wait()
        clock = {"metric": "sm_clock_mhz", "value": 1000}
        model.add("gpu_samples", run_id=1, time_ns=model.now, device=0, **clock)

    rate = 0.95 * 4096 * 132 * 1e9
    assert checked(body)["floor_ns"] == pytest.approx(1e9 * 2 * 8192**3 / rate, rel=0.01)


def test_a_chain_is_one_finding_that_keeps_only_its_ends():
    def body(model):
        for name in ("mul", "tanh", "add", "mul", "sigmoid"):
            model.pointwise(name, SQUARE, line=12)

    found = checked(body)
    assert rules(found) == ["unfused-chain"]
    assert found["findings"][0]["location"]["line"] == 12
    assert found["floor_ns"] == pytest.approx(moving_ns(2 * SQUARE_BYTES), rel=0.02)
    assert after_ns(found) == pytest.approx(moving_ns(2 * SQUARE_BYTES) / 0.87, rel=0.05)


def test_operators_of_unrelated_sizes_are_no_chain():
    def body(model):
        for rows in (8192, 6000, 5000, 7000):
            model.pointwise("tanh", [rows, 8192])

    assert rules(checked(body)) == []


@pytest.mark.parametrize(
    ("names", "rule"),
    [
        (("pow", "mean", "rsqrt", "mul"), "written-out-normalization"),
        (("exp", "sum", "log", "sub"), "written-out-loss"),
    ],
)
def test_a_formula_is_known_by_its_operators(names, rule):
    def body(model):
        model.pointwise(names[0], SQUARE)
        model.run(names[1], "reduction", [SQUARE], [8192, 1])
        model.pointwise(names[2], [8192, 1], ns=2 * US)
        model.pointwise(names[3], SQUARE, [8192, 1])

    assert rules(checked(body)) == [rule]


def test_a_softmax_reads_its_input_once_though_its_maximum_comes_with_indices():
    def body(model):
        wide = {"dtype": "float32"}
        model.run("max", "reduction", [SQUARE], [8192, 3], line=1, **wide)  # With int64 indices.
        model.pointwise("sub", SQUARE, [8192, 1], line=2, **wide)
        model.pointwise("exp", SQUARE, line=3, **wide)
        model.run("sum", "reduction", [SQUARE], [8192, 1], line=4, **wide)
        model.pointwise("div", SQUARE, [8192, 1], line=5, **wide)

    found = checked(body)
    assert found["findings"][0]["title"] == "A softmax is written out"
    assert after_ns(found) == pytest.approx(moving_ns(4 * SQUARE_BYTES) / 0.94, rel=0.02)


@pytest.mark.parametrize(("last_line", "passes"), [(7, 2), (8, 2.5)])
def test_one_line_likely_uses_the_same_tensor_again(last_line, passes):
    def body(model):
        model.pointwise("sigmoid", SQUARE, line=7)
        model.pointwise("mul", SQUARE, SQUARE, line=last_line)

    assert after_ns(checked(body)) == pytest.approx(
        moving_ns(passes * SQUARE_BYTES) / 0.87, rel=0.03
    )


def test_a_concatenation_joins_the_chains_of_its_pieces():
    def body(model):
        model.pointwise("neg", [8192, 2048])
        model.pointwise("tanh", [8192, 6144])
        model.run("cat", "copy", [[]], [2, *SQUARE])

    assert after_ns(checked(body)) == pytest.approx(moving_ns(2 * SQUARE_BYTES) / 0.87, rel=0.03)


IMAGES = [32, 64, 256, 256]
IMAGES_NS = moving_ns(4 * math.prod(IMAGES))
FP32_CONVOLUTION = "sm80_xmma_fprop_implicit_gemm_f32f32_f32f32_f32_nchw"
TF32_CONVOLUTION = "sm90_xmma_fprop_implicit_gemm_f32f32_tf32f32_f32_nhwc"


def convolve(model, channels, kernels, has_bias=False):
    """Gives IMAGES. `kernels` has the time of each, by its name."""
    shapes = [[32, channels, 256, 256], [64, channels, 3, 3], [64]][: 2 + has_bias]
    work = {
        "family": "convolution",
        "math_dtype": "float32",
        "flops": 2 * 9 * channels * math.prod(IMAGES),
        "bytes": 4 * sum(map(math.prod, [*shapes, IMAGES])),
        "dtypes": json.dumps(["float32"] * len(shapes)),
    }
    with model.operator("aten::convolution", "forward", model.origin(5, None), shapes, **work):
        for name, ns in kernels.items():
            model.launch(round(ns), name)


def test_a_bias_and_a_pool_are_fused_too_and_a_narrow_convolution_is_not_told_to_use_tf32():
    def body(model):
        kernels = {FP32_CONVOLUTION: MS, "at::native::elementwise_kernel<add>": 2 * IMAGES_NS}
        convolve(model, 8, kernels, has_bias=True)
        model.pointwise("tanh", IMAGES, dtype="float32")
        model.run("avg_pool2d", "pooling", [IMAGES], [32, 64, 128, 128], dtype="float32")

    found = checked(body)
    assert rules(found) == ["unfused-chain"]
    assert after_ns(found) == pytest.approx(MS + 1.25 * IMAGES_NS / 0.7, rel=0.02)


def test_a_wide_convolution_in_fp32_is_told_the_setting_for_convolutions():
    (finding,) = checked(lambda model: convolve(model, 64, {FP32_CONVOLUTION: 4 * MS}))["findings"]
    assert finding["rule"] == "tensor-cores-unused" and "cudnn.allow_tf32" in finding["advice"]


def test_another_layout_speeds_up_batch_norms_and_a_narrower_type_all_that_streams():
    def body(model):
        convolve(model, 64, {"cudnn::nchwToNhwcKernel<float>": MS, TF32_CONVOLUTION: 2 * MS})
        norm = {"dtype": "float32", "kernel": "cudnn::bn_fw_tr_1C11_kernel_NCHW"}
        model.run("cudnn_batch_norm", "normalization", [IMAGES], IMAGES, 2 * MS, **norm)
        model.pointwise("relu", [8192, 32768], dtype="float32")

    savings = {each["rule"]: each["saving_ns"] / STEPS for each in checked(body)["findings"]}
    expected = {
        "layout-changes": MS + 2 * MS - 3 * IMAGES_NS / 0.85,
        "wide-precision": 0.35 * MS + MS + moving_ns(4 * 8192 * 32768),
    }
    assert savings == pytest.approx(expected, rel=0.02)


def test_attention_is_known_by_its_shapes_and_outranks_its_own_chain():
    heads, scores = [64, 2048, 64], [64, 2048, 2048]

    def body(model):
        place = {"line": 71, "module": "attn"}
        model.multiply(heads, [64, 64, 2048], 300 * US, **place)
        model.pointwise("div", scores, **place)
        model.pointwise("masked_fill", scores, [2048, 2048], **place)
        model.run("_softmax", "softmax", [scores], scores, **place)
        model.multiply(scores, heads, 300 * US, **place)

    found = checked(body)
    (finding,) = found["findings"]
    assert finding["title"] == "Attention is written out in attn"
    assert "64×2048×2048" in finding["detail"] and "train.py:71" in finding["detail"]
    flops = 0.6 * 4 * 64 * 2048 * 2048 * 64  # With the causal mask.
    assert after_ns(found) == pytest.approx(1e9 * flops / BF16_RATE / 0.55, rel=0.05)


def test_an_odd_size_is_named():
    kernel = "cutlass::Kernel2<cutlass_75_tensorop_bf16_s1688gemm_bf16_64x64_nt_align1>"
    found = checked(lambda model: model.multiply([4096, 768], [768, 50257], 3 * MS, kernel=kernel))
    (finding,) = found["findings"]
    assert (finding["rule"], finding["changes_results"]) == ("odd-size", False)
    assert "Pad 50,257 to 50,304" in finding["advice"]


@pytest.mark.parametrize(
    ("kernel", "ns", "rule", "fixed_ns"),
    [
        ("ampere_sgemm_128x64_nn", 22 * MS, "tensor-cores-unused", 2 * SQUARE_NS / 0.85),
        ("sm90_xmma_gemm_f32f32_tf32f32", 3 * MS, "wide-precision", 1.5 * MS),
    ],
)
def test_precision_says_that_results_change(kernel, ns, rule, fixed_ns):
    found = checked(
        lambda model: model.multiply(SQUARE, SQUARE, ns, dtype="float32", kernel=kernel)
    )
    (finding,) = found["findings"]
    assert (finding["rule"], finding["changes_results"]) == (rule, True)
    assert finding["advice"].endswith("This changes numerical results.")
    assert after_ns(found) == pytest.approx(fixed_ns, rel=0.02)


def test_tf32_gains_less_for_an_odd_size():
    def left_ns(size):
        sizes, kernel = [size, size], "ampere_sgemm_128x64_nn"
        found = checked(
            lambda model: model.multiply(sizes, sizes, 3 * MS, dtype="float32", kernel=kernel)
        )
        return after_ns(found)

    assert left_ns(4095) == pytest.approx(3 * left_ns(4096), rel=0.02)


def test_a_chain_with_no_shapes_keeps_its_arithmetic():
    metrics = {
        "gpu__time_duration.sum": MS,
        "dram__bytes.sum.peak_sustained_elapsed.per_second": H100["memory_bytes_per_second"],
        "sm__inst_executed_pipe_xu.avg.pct_of_peak_sustained_elapsed": 45,
        "sm__throughput.avg.pct_of_peak_sustained_elapsed": 70,
    }

    def body(program, _):
        for _ in range(6):
            program.launch(MS, "at::native::elementwise_kernel<power>")
        if not program.tables["kernel_metrics"]:
            kernel = program.tables["kernels"][-1]["id"]
            for metric, value in metrics.items():
                program.add("kernel_metrics", kernel_id=kernel, metric=metric, value=value)

    (chain,) = analysis(loop(body))["findings"]
    assert chain["rule"] == "unfused-chain"
    assert chain["speedup"] == pytest.approx(0.81 / 0.45 / 1.3, rel=0.02)


def test_kernels_names_alone_give_findings():
    def body(program, _):
        program.launch(6 * MS, "sm90_xmma_gemm_f32f32_tf32f32")
        program.launch(MS, "cudnn::nchwToNhwcKernel")
        program.launch(3 * MS, "cutlass::Kernel2<cutlass_80_tensorop_bf16_s1688gemm_nt_align1>")
        program.launch(MS, "cutlass::Kernel2<cutlass_80_simt_dgemm_64x64_8x3_nn_align1>")
        lists = "at::native::multi_tensor_apply_kernel"
        program.launch(4 * MS, f"{lists}<PointwiseOpScalarFunctor, std::multiplies<float>>")
        program.launch(MS, f"{lists}<PointwiseOpScalarListFunctor, std::divides<float>>")
        program.launch(2 * MS, f"{lists}<FusedAdamMathFunctor>")

    found = analysis(loop(body))
    *sized, odd = found["findings"]
    savings = {finding["rule"]: finding["saving_ns"] / 30 / MS for finding in sized}
    fused_ms = 0.85 * 7 / 4 / 0.8  # Seven passes, where the last term makes four in 1 ms.
    expected = {"wide-precision": 3, "unfused-optimizer": 5 - fused_ms, "layout-changes": 1}
    assert savings == pytest.approx(expected, rel=0.01)
    # With no shapes there is no floor to compute a gain from.
    assert (odd["rule"], odd["saving_ns"], odd["speedup"]) == ("odd-size", None, None)
    assert "17% of the time" in odd["detail"]


def test_a_gpu_with_no_tf32_is_not_told_to_allow_it():
    program = Program()
    program.tables["devices"][0]["compute_major"] = 7
    for _ in range(STEPS):
        with program.range("step"):
            program.launch(5 * MS, "volta_sgemm_128x64_nn")
    program.wait()
    (finding,) = analysis(program.save())["findings"]
    assert "FP16" in finding["advice"] and "Allow TF32" not in finding["advice"]


def test_a_long_name_is_cut_to_the_screen():
    report = loop(lambda program, _: program.launch(2 * MS, "very_" * 30 + "long"))
    lines = warpglass("analyze", report).stdout.splitlines()
    assert "critical path" in " ".join(lines) and max(map(len, lines)) <= 100


@pytest.mark.parametrize("once", ["load", "wait", "pause"])
def test_what_happens_once_early_in_the_loop_is_warm_up(once):
    def body(program, step):
        program.launch(MS)
        if step == 6:
            {
                "load": lambda: program.call("cuLibraryLoadData", "set-up", MS, "driver"),
                "wait": program.wait,
                "pause": lambda: program.compute(900 * MS),
            }[once]()

    found = analysis(loop(body, steps=40))
    assert (found["steps"]["warm_up_count"], rules(found)) == (7, [])


def test_a_fix_that_a_slow_host_hides_comes_after_it():
    def body(program, _):
        program.call("read", "file", 5 * MS, "os")
        program.launch(4 * MS, "sm90_xmma_gemm_f32f32_tf32f32")

    found = analysis(loop(body))
    assert rules(found) == ["io-wait"]
    (lead,) = found["leads"]
    assert "autocast" in lead["advice"]
    assert lead["saving_ns"] == pytest.approx(30 * 2 * MS, rel=0.05)


def test_waits_in_indexing_rule_out_a_graph():
    def body(program, _):
        for _ in range(8):
            with program.range("aten::index"):
                with program.range("aten::nonzero"):
                    program.launch(2 * US, "count")
                    program.read_back()
                program.launch(2 * US, "gather")
            for _ in range(6):
                program.compute(10 * US)
                program.launch(2 * US)

    found = analysis(loop(body, command="python moe.py"))
    assert "hidden-wait" in rules(found) and "readback-in-loop" not in rules(found)
    assert not any("graph" in finding["advice"] for finding in found["findings"])


def test_a_leak_is_no_allocation_in_a_loop():
    def body(program, _):
        program.call("cudaMalloc", "allocate", 2 * MS)
        program.launch(MS)

    assert "allocation-in-loop" not in rules(analysis(loop(body)))


def test_losses_that_change_no_finding_get_no_note():
    def body(program, step):
        program.launch(MS)
        for source, reason in [
            ("nvtx payloads", "structures with a schema are not read"),
            ("processes", "/sbin/ldconfig.real could not be followed: it is statically linked"),
            ("processes", "worker could not be followed: its environment was cleared"),
        ] * (step == 0):
            program.add("losses", run_id=1, source=source, count=1, reason=reason)

    (note,) = analysis(loop(body))["caveats"]
    assert "worker" in note
