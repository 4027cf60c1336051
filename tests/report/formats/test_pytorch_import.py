import gzip
import json
from pathlib import Path

import pytest
from harness import scalar, tuples, warpglass
from report.formats.foreign_files import PID, kernel, span, trace_text, training_events, write_trace

WORK = "SELECT name, duration_ns, stream FROM gpu_ops ORDER BY start_ns"
TRAINING_WORK = [
    ("[CUDA memcpy Host-to-Device]", 20_000, 7),
    ("void scale<float>(float*)", 40_500, 7),
    ("add", 9_000, 9),
    ("[CUDA memset]", 1_000, 7),
]


def test_a_step_is_stored_as_a_recording_would_be():
    write_trace("step.pt.trace.json", training_events(), distributedInfo={"rank": 3})
    result = warpglass("import", "step.pt.trace.json")
    assert "launch call of 1 of its 4" in result.stderr
    assert tuples("step", WORK) == TRAINING_WORK
    assert tuples("step", "SELECT pid, rank FROM processes") == [(PID, 3)]
    assert tuples("step", "SELECT name, sm_count FROM devices") == [("Test GPU", 4)]
    assert tuples(
        "step",
        "SELECT range_domain, range_name FROM range_gpu_ops WHERE name LIKE '%scale%' ORDER BY 1",
    ) == [("", "step"), ("PyTorch", "aten::mul"), ("python", "train.py(12): step")]
    assert tuples("step", "SELECT category, stream, event FROM call_targets ORDER BY start_ns") == [
        ("event-record", 7, 3),
        ("stream-order", 9, 3),
    ]
    assert tuples(
        "step",
        "SELECT file, line, function FROM api_calls JOIN stack_frames USING (stack_id) "
        "WHERE category = 'device-wait'",
    ) == [("train.py", 12, "step")]
    assert tuples("step", "SELECT source_memory, bytes FROM memory_ops ORDER BY id") == [
        ("Pageable", 4096),
        (None, 16),
    ]
    assert tuples("step", "SELECT metric, value FROM gpu_samples") == [
        ("pytorch_allocated_bytes", 4096)
    ]


@pytest.mark.parametrize(
    "form", ["gzip", "windows", "powershell", "bare array", "open array", "sorted keys"]
)
def test_every_way_of_saving_reads_the_same(form):
    events = training_events()
    content = {
        "gzip": gzip.compress(trace_text(events).encode()),
        "windows": trace_text(events, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
        "powershell": trace_text(events, indent=2).encode("utf-16"),
        "bare array": json.dumps(events).encode(),
        "open array": json.dumps(events)[:-1].encode() + b",\n",
        "sorted keys": json.dumps({"traceEvents": events, "z": [{}, {}]}, sort_keys=True).encode(),
    }[form]
    Path("no-telling-name").write_bytes(content)
    assert tuples("no-telling-name", WORK) == TRAINING_WORK


def test_nanoseconds_survive_a_base_of_1970():
    text = trace_text([kernel("a", 111, 222, 1), kernel("b", 333, 444, 2)])
    for old, new in [
        ("111", "1700000000000000.001"),
        ("222", "0.007"),
        ("333", "1700000000000002.5"),
        ("444", "1e-2"),
    ]:
        text = text.replace(old, new)
    Path("t.json").write_text(text)
    assert tuples("t.json", "SELECT start_ns, duration_ns FROM kernels ORDER BY id") == [
        (0, 7),
        (2499, 10),
    ]
    assert scalar("t.json", "SELECT start_unix_ns FROM runs") == 1700000000000000001


def test_the_2021_format():
    operator = span("Operator", "aten::add", 1, 9, tid=str(PID))
    operator["args"]["Call stack"] = "model.py(7): forward;train.py(30): <module>"
    events = [
        operator,
        span("Runtime", "cudaLaunchKernel", 2, 3, correlation=8),
        span("Kernel", "add", 6, 2, 0, "stream 7", correlation=8),
    ]
    write_trace("t.json", events)
    assert tuples("t.json", "SELECT stream, range_name FROM range_gpu_ops") == [(7, "aten::add")]
    assert tuples("t.json", "SELECT file FROM stack_frames ORDER BY depth") == [
        ("model.py",),
        ("train.py",),
    ]


def test_rocm():
    write_trace(
        "t.json",
        [
            span("cuda_runtime", "hipExtModuleLaunchKernel", 1, 2, correlation=1),
            span("cuda_runtime", "hipMemcpyWithStream", 4, 9, correlation=2),
            span("kernel", "Cijk_Ailk_Bljk", 3, 5, 2, 0, correlation=1),
            span("gpu_memcpy", "CopyDeviceToHost", 9, 2, 2, 0, correlation=2),
        ],
    )
    assert tuples(
        "t.json",
        "SELECT o.name, device, category FROM gpu_ops o JOIN api_calls c ON c.id = "
        "api_call_id ORDER BY o.id",
    ) == [("Cijk_Ailk_Bljk", 2, "launch"), ("[CUDA memcpy Device-to-Host]", 2, "copy")]


def test_text_that_looks_like_a_boundary_between_events():
    """The reader cuts a large file at guessed boundaries, and here most guesses are wrong."""
    decoys = {"text": '"},{"' * 40, "nested": [{"a": 1}] * 40}
    events = [kernel("k},{", index, 0.5, index, **decoys) for index in range(8000)]
    events[4000]["args"]["larger than a block"] = [{"a": "]"}] * 300_000
    write_trace("t.json", events, after=[{"a": 1}] * 200_000, distributedInfo={"rank": 5})
    assert tuples(
        "t.json", "SELECT name, count(DISTINCT start_ns), count(*) FROM kernels GROUP BY 1"
    ) == [("k},{", 8000, 8000)]


def test_the_flaws_that_pytorch_writes():
    text = trace_text([kernel("BAD", 1, 1, 1, rate="INF"), span("python_function", "PATH", 1, -1)])
    Path("t.json").write_bytes(
        text.encode()
        .replace(b"BAD", b"a\xff\xfeb")
        .replace(b'"INF"', b"inf")
        .replace(b"PATH", rb"C:\code\x.py(3): f")
    )
    assert scalar("t.json", "SELECT name FROM kernels") == "a??b"
    assert tuples("t.json", "SELECT name, end_ns FROM ranges") == [(r"C:\code\x.py(3): f", None)]


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"dur": 40.5', '"dur": "40,5"', '`dur` is "40,5"'),
        ('"dur": 40.5', '"dur": 1e300', "no time in microseconds"),
        ('"dur": 40.5,', "", "has no `dur`"),
        ('"dur": 40.5,', '"dur": 40.5', "not valid JSON"),
        (
            '"registers per thread": 32',
            '"registers per thread": "many"',
            "where an integer belongs",
        ),
    ],
)
def test_a_broken_event_is_refused_with_its_line(old, new, message):
    lines = [json.dumps(event) for event in reversed(training_events())]
    Path("t.json").write_text(('{"traceEvents": [\n' + ",\n".join(lines) + "]}").replace(old, new))
    error = warpglass("import", "t.json", status=1).stderr
    assert f"t.json, line {len(lines) + 1} " in error
    assert message in error
    assert not Path("t.warpglass").exists()


@pytest.mark.parametrize(
    "content, message",
    [
        (trace_text(training_events()).encode()[:900], "cut short"),
        (gzip.compress(trace_text(training_events()).encode())[:200], "cut short"),
        (trace_text(training_events()).encode() * 2, "line 1"),
        (trace_text([]).encode(), "holds no events"),
        (b'{"model": "gpt"}', 'no "traceEvents"'),
        (json.dumps(training_events()).encode() * 2, "two files are joined. Copy"),
        (trace_text(training_events()).encode("utf-16")[:-1], "not valid UTF-16"),
        (b"PK\x03\x04\0", "Unpack it with `unzip`"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        (b"", "is empty"),
        (b"hello\n", "is not a Warpglass report, an nsys"),
    ],
    ids=range(11),
)
def test_a_broken_file_is_refused(content, message):
    Path("t.json").write_bytes(content)
    assert message in warpglass("query", "t.json", "SELECT 1", status=1).stderr


def test_the_json_that_pytorch_prints_by_hand():
    Path("t.json").write_text("""{"traceEvents": [
  {
    "ph": "X", "cat": "python_function", "name": "{"dtype": "f\x01}(3): run", "pid": 5, "tid": 5,
    "ts": 1, "dur": 18446744073709551.000
  },
  {
    "ph": "X", "cat": "kernel", "name": "say \\"nccl\\"", "pid": 0, "tid": 7,
    "ts": 2, "dur": 3,
    "args": {
      "blocks per SM": 7,757576, "Process Group Description": , "grid": [4,2,1],
      "context": 18446744073709551615
    }
  }]}""")
    assert tuples("t.json", "SELECT name, end_ns FROM ranges") == [("{'dtype': 'f?}(3): run", None)]
    assert tuples("t.json", "SELECT name, grid_x, grid_y FROM kernels") == [('say "nccl"', 4, 2)]


def test_only_flawed_names_are_mended():
    layout = '\n  {{\n    "ph": "X", "cat": "a", "name": "{}", "pid": 5, "tid": 5, {}}}'
    names = ['sound", "id": "7', 'join(", ")', '[{"a": 1}, {"b": 2}]', "C:\\"]
    events = [layout.format(name, f'"ts": {at}, "dur": 1') for at, name in enumerate(names)]
    Path("t.json").write_text(f"[{','.join(events)}]")
    assert tuples("t.json", "SELECT name FROM ranges ORDER BY start_ns") == [
        ("sound",),
        ("join(', ')",),
        ("[{'a': 1}, {'b': 2}]",),
        ("C:?",),
    ]


@pytest.mark.parametrize("base_us", [5_000_000, 1_700_000_000_000_000])
def test_gpu_work_with_no_start_time_stays_at_its_launch(base_us):
    events = [
        span("cuda_runtime", "cudaLaunchKernel", base_us + 10 * id, 2, correlation=id)
        for id in (1, 2, 3)
    ]
    events += [
        kernel("sound", base_us + 15, 50, 1),
        kernel("no start", 0, base_us + 40, 2),
        kernel("length only", 0, 4, 3),
    ]
    result = warpglass("import", write_trace("t.json", events))
    assert "start time of 2 of the events" in result.stderr
    assert tuples("t", "SELECT start_ns, duration_ns FROM kernels ORDER BY id") == [
        (5_000, 50_000),
        (12_000, 0),
        (22_000, 4_000),
    ]
    assert scalar("t", "SELECT duration_ns FROM runs") == 55_000


def test_a_range_that_truly_starts_at_zero_stays_there():
    write_trace("t.json", [span("cpu_op", "main", 0, 9e6), kernel("k", 8e6, 1, 1)])
    assert tuples("t.json", "SELECT start_ns, end_ns FROM ranges") == [(0, 9 * 10**9)]


def test_joined_traces_do_not_swap_their_launches():
    events = [span("cuda_runtime", "cudaLaunchKernel", 1, 1, pid, correlation=1) for pid in (8, 9)]
    events += [kernel("k", 3, 1, 1, device=device) for device in (0, 1)]
    assert "joins the traces" in warpglass("import", write_trace("t.json", events)).stderr
    assert scalar("t", "SELECT count(api_call_id) FROM kernels") == 0
