import json
import random
import statistics
from pathlib import Path

import pytest
from harness import tuples, unpacked, warpglass
from report.formats.foreign_files import kernel, span, write_trace
from report.formats.job_traces import (
    BASE_NS,
    EXTRA_US,
    MESSAGE_BYTES,
    TRANSFER_US,
    write_job,
    write_pair,
)


def job(*paths):
    return json.loads(warpglass("ranks", "--format", "json", *paths).stdout)


def column(result, name):
    return [rank[name] for rank in result["ranks"]]


def straggler(result):
    found = [finding for finding in result["findings"] if finding["rule"] == "straggler"]
    return {fact["name"]: fact["value"] for finding in found for fact in finding["evidence"]}


@pytest.mark.parametrize(
    "fault, cause", [("load", ("range", "load")), ("kernel", ("slower-kernels", "gemm"))]
)
def test_the_straggler_and_its_cause_despite_skewed_clocks(fault, cause):
    result = job(write_job("job", slow_rank=1, fault=fault, skew_ns=3_000_000))
    found = straggler(result)
    assert (found["rank"], found["cause"], found["cause_subject"]) == (1, *cause)
    assert result["findings"][0]["saving_ns"] == 9 * EXTRA_US * 1000
    assert column(result, "Clock Offset (ns)") == [0, 0, -3_000_000, -3_000_000]
    assert column(result, "Waiting (ns)") == [5_000_000, 0, 5_000_000, 5_000_000]
    assert column(result, "Exposed (ns)") == [7_000_000, 2_000_000, 7_000_000, 7_000_000]
    [all_reduce] = result["collectives"]
    assert (all_reduce["Size (byte)"], all_reduce["Transfer (ns)"]) == (
        MESSAGE_BYTES,
        TRANSFER_US * 1000,
    )
    assert (all_reduce["Bandwidth (GB/s)"], all_reduce["Bus Bandwidth (GB/s)"]) == (20, 30)


def test_a_skewed_clock_is_no_straggler():
    result = job(write_job("job", skew_ns=700_000))
    assert [finding["rule"] for finding in result["findings"]] == ["exposed-communication"]
    assert column(result, "Late (ns)") == [0, 0, 0, 0]


def test_a_rank_that_started_recording_later():
    result = job(write_job("job", ranks=2, slow_rank=1, skipped=3))
    assert (straggler(result)["late"], result["collectives"][0]["Count"]) == (
        6 * EXTRA_US * 1000,
        7,
    )


@pytest.mark.parametrize(
    "settings",
    [{"hosts": "aa"}, {"jitter_us": 0}, {"offset_us": 7300}, {"offset_us": 900_000}],
    ids=["one host", "even steps", "skewed clock", "clock off by more than the recording"],
)
def test_equal_counts_that_start_at_different_collectives(settings):
    result = job(*write_pair(43, [slice(0, 40), slice(3, 43)], **settings))
    assert column(result, "Clock Offset (ns)") == [0, -1000 * settings.get("offset_us", 0)]
    assert column(result, "Waiting (ns)") == [37 * EXTRA_US * 1000, 0]
    assert "did not start recording at the same collective" in result["caveats"][0]


def test_long_recordings_that_start_at_different_collectives():
    result = job(*write_pair(5100, [slice(0, 5000), slice(100, 5100)], offset_us=3000))
    assert column(result, "Clock Offset (ns)") == [0, -3_000_000]
    assert column(result, "Waiting (ns)")[0] == pytest.approx(4900 * EXTRA_US * 1000, rel=0.1)


def test_a_collective_missing_midway_is_noted():
    files = write_pair(40, [slice(None)] * 2, hosts="aa")
    trace = json.loads(Path(files[1]).read_text())
    del trace["traceEvents"][30]
    Path(files[1]).write_text(json.dumps(trace))
    result = job(*files)
    assert column(result, "Waiting (ns)") == [30 * EXTRA_US * 1000, 0]
    assert "23% of the AllReduce collectives do not line up" in result["caveats"][0]


def test_a_drifting_clock():
    """In these 4 s the clocks part by more than a collective lasts."""
    result = job(*write_pair(2000, [slice(None)] * 2, offset_us=5000, drift=400e-6))
    assert column(result, "Clock Drift (ppm)") == [0, pytest.approx(-400, abs=0.5)]
    assert column(result, "Waiting (ns)") == [pytest.approx(2000 * EXTRA_US * 1000, rel=1e-3), 0]


def test_a_clock_that_is_far_off_may_be_another_run():
    files = write_pair(20, [slice(None)] * 2, offset_us=3600e6)
    assert "it is of another run" in job(*files)["caveats"][0]
    assert "it is of another run" in warpglass("stats", *files).stderr


def test_a_long_job_is_sampled_and_says_so():
    result = job(write_job("job", ranks=2, steps=5000, slow_rank=0))
    assert straggler(result)["late"] == pytest.approx(5000 * EXTRA_US * 1000, rel=0.1)
    assert column(result, "Compute (ns)") == [5 * 10**9] * 2
    assert "scaled up from a sample" in result["caveats"][0]


def test_summaries_merge_exactly_and_medians_stay_within_their_error():
    generator = random.Random(1)
    lengths = [[round(generator.lognormvariate(3, 2), 3) for _ in range(500)] for _ in range(3)]
    for rank, own in enumerate(lengths):
        events = [kernel("k", index, length, index) for index, length in enumerate(own)]
        write_trace(f"{rank}.json", events, distributedInfo={"rank": rank})
    Path("a").write_text(warpglass("ranks", "--summary", "2.json", "0.json").stdout)
    whole = job("0.json", "1.json", "2.json")
    assert job("1.json", "a") == whole
    [row] = whole["gpu_work"]
    exact = [round(length * 1000) for own in lengths for length in own]
    assert (row["Total Time (ns)"], row["Count"], row["Max (ns)"]) == (sum(exact), 1500, max(exact))
    assert row["Med (ns)"] == pytest.approx(statistics.median(exact), rel=1 / 128)
    Path("a").write_text(json.dumps(json.loads(Path("a").read_text()), indent=2, sort_keys=True))
    assert job("1.json", "a") == whole
    Path("a").write_text(Path("a").read_text()[:-50])
    assert "damaged summary" in warpglass("ranks", "a", status=1).stderr


def test_a_folder_is_one_report_on_one_clock():
    write_job("job", slow_rank=3, skew_ns=5_000_000)
    Path("job/config.json").write_text('{"batch": 8}')
    warpglass("import", "job", "-o", "whole")
    assert tuples(
        "whole",
        """
        SELECT p.rank, p.host, o.device, max(o.end_ns), count(*), count(DISTINCT range_id)
        FROM range_gpu_ops o JOIN processes p ON p.id = o.process_id
        JOIN ranges r ON r.id = range_id AND r.process_id = p.id GROUP BY ALL ORDER BY 1
    """,
    ) == [(rank, f"node{rank // 2}", rank // 2, 18_000_000, 20, 10) for rank in range(4)]
    assert job("whole")["findings"] == job("job")["findings"]
    warpglass("export", "whole", "-o", "whole.json")
    assert job("whole.json")["findings"] == job("job")["findings"]


def test_reading_commands_take_many_reports():
    write_job("slow", ranks=2, slow_rank=1, fault="kernel")
    files = ["slow/rank0.json", "slow/rank1.json"]
    kernels = json.loads(warpglass("stats", "-r", "cuda_gpu_kern_sum", "-f", "json", *files).stdout)
    assert [(row["Name"], row["Instances"]) for row in kernels][0] == ("gemm", 20)
    analysis = json.loads(warpglass("analyze", "--format", "json", *files).stdout)
    assert straggler(analysis)["rank"] == 1
    assert len(analysis["job"]["ranks"]) == 2
    assert "The other ranks wait for rank 1 on node0" in warpglass("analyze", "slow").stdout


def test_two_runs_are_not_taken_for_one_job():
    for name in "ab":
        write_job(name, ranks=1)
    assert "both hold rank 0" in warpglass("ranks", "a", "b", status=1).stderr
    Path("empty").mkdir()
    assert "holds no report" in warpglass("ranks", "empty", status=1).stderr


@pytest.mark.parametrize(
    "first, second, message",
    [
        (
            {"baseTimeNanoseconds": BASE_NS},
            {"baseTimeNanoseconds": BASE_NS + 9 * 10**9},
            "ran 9.00 s apart",
        ),
        ({"baseTimeNanoseconds": BASE_NS}, {"baseTimeNanoseconds": BASE_NS}, "the same recording"),
        ({}, {"baseTimeNanoseconds": 1}, "share no rank numbers"),
        (
            {"distributedInfo": {"rank": 0, "world_size": 2}},
            {"distributedInfo": {"rank": 1, "world_size": 8}},
            "runs of 2 and 8 ranks",
        ),
    ],
)
def test_reports_that_are_no_job(first, second, message):
    events = [kernel("k", 1, 50, 1)]
    files = write_trace("a.json", events, **first), write_trace("b.json", events, **second)
    for command in ("analyze", "stats"):
        assert message in warpglass(command, *files, status=1).stderr


def test_ranks_with_no_numbers_that_ran_together():
    for index in range(2):
        write_trace(f"{index}.json", [kernel("k", 1 + index, 50, 1)], baseTimeNanoseconds=BASE_NS)
    assert column(job("0.json", "1.json"), "Rank") == [0, 1]
    assert "numbered in order of file" in warpglass("stats", "0.json", "1.json").stderr


def test_traced_nccl_calls_give_kernels_their_operation_and_size():
    def call(name, start, size=None):
        event = span("call", name, start, 5, domain="nccl")
        return event | {"args": event["args"] | {"bytes": size}}

    for rank in range(2):
        write_trace(
            f"{rank}.json",
            [
                call("ncclAllGather", 0, 1000),
                span("cuda_driver", "cuLaunchKernelEx", 1, 1, correlation=1),
                call("ncclGroupStart", 100),
                call("ncclAllReduce", 110, 30),
                call("ncclAllReduce", 120, 40),
                call("ncclGroupEnd", 130),
                span("cuda_driver", "cuLaunchKernelEx", 131, 1, correlation=2),
                kernel("ncclDevKernel_Generic", 10, 20, 1),
                kernel("ncclDevKernel_Generic", 140, 10, 2),
            ],
            distributedInfo={"rank": rank},
        )
    assert [
        (row["Operation"], row["Size (byte)"]) for row in job("0.json", "1.json")["collectives"]
    ] == [("AllGather", 2000), ("AllReduce", 70)]


def test_a_recording_of_torchrun_with_nccl():
    """Two ranks of examples/torchrun_straggler.py that shared an H200."""
    unpacked("formats/torchrun_nccl.warpglass.gz").rename("job.warpglass")
    result = job("job")
    assert (straggler(result)["rank"], straggler(result)["cause_subject"]) == (1, "load")
    assert result["findings"][0]["saving_ns"] == pytest.approx(11 * 95e6, rel=0.05)
    assert [(row["Size (byte)"], row["Count"]) for row in result["collectives"]] == [
        (256 * 256 * 4, 12)
    ]
    for output in ("job.json", "job.sqlite"):
        warpglass("export", "job", "-o", output)
        assert job(output)["collectives"] == result["collectives"]
