"""What must be true of the reports of tests/gpu/programs/tour.cu, from a GPU or from a tape."""

from harness import rows, scalar, tuples

MIB = 1 << 20


def check_kernels(report):
    assert tuples(
        report,
        "SELECT k.name, short_name, c.name, count(*) FROM kernels k "
        "JOIN api_calls c ON c.id = api_call_id GROUP BY ALL ORDER BY ALL",
    ) == [
        ("by_driver()", "by_driver", "cuLaunchKernel", 1),
        ("in_graph(float*)", "in_graph", "cudaGraphLaunch", 8),
        ("spin(long long)", "spin", "cudaLaunchKernel", 1),
        ("void scale<double>(double*)", "scale", "cudaLaunchKernel", 1),
        ("void scale<float>(float*)", "scale", "cudaLaunchKernel", 1),
    ]
    assert tuples(
        report,
        "SELECT grid_x, grid_y, grid_z, block_x, block_y, dynamic_shared_bytes, registers > 0 "
        "FROM kernels WHERE name LIKE '%<float>%'",
    ) == [(2, 3, 4, 64, 1, 1024, 1)]
    spin_ns = scalar(report, "SELECT duration_ns FROM kernels WHERE short_name = 'spin'")
    assert 2_000_000 <= spin_ns <= 2_060_000
    assert rows(report, "FROM losses") == []


def check_copies(report):
    assert tuples(
        report,
        "SELECT kind, m.bytes, source_memory, target_memory, c.name FROM memory_ops m "
        "JOIN api_calls c ON c.id = api_call_id ORDER BY m.bytes DESC",
    ) == [
        ("Host-to-Device", MIB, "Pageable", "Device", "cudaMemcpy"),
        ("Host-to-Device", MIB // 2, "Pinned", "Device", "cudaMemcpyAsync"),
        ("Device-to-Host", MIB // 4, "Device", "Pinned", "cudaMemcpyAsync"),
        *[("memset", 256, None, None, "cudaGraphLaunch")] * 2,
    ]
    assert tuples(
        report, "SELECT memory, bytes, bytes_in_use FROM allocations ORDER BY memory, time_ns"
    ) == [("Device", MIB, MIB), ("Device", -MIB, 0), ("Pinned", MIB, MIB), ("Pinned", -MIB, 0)]


def check_calls(report):
    names = dict(
        tuples(report, "SELECT name || ' ' || category, count(*) FROM api_calls GROUP BY 1")
    )
    assert names["cudaLaunchKernel launch"] == 3
    assert names["cudaLaunchKernel captured"] == 4
    # A runtime call hides the driver call that it makes, and trivial calls are left out.
    assert names["cuLaunchKernel launch"] == 1
    assert not [name for name in names if name.endswith("trivial")]


def check_order(report):
    feeder, consumer, worker = (
        scalar(report, f"SELECT stream FROM kernels WHERE name LIKE '%{name}%'")
        for name in ("spin", "<float>", "<double>")
    )
    default = scalar(report, "SELECT stream FROM memory_ops WHERE source_memory = 'Pageable'")
    targets = rows(report, "FROM call_targets ORDER BY start_ns")
    assert [(target["category"], target["stream"]) for target in targets] == [
        ("event-record", feeder),
        ("stream-order", consumer),
        ("event-wait", None),
        ("stream-wait", consumer),
        ("stream-wait", worker),
        ("device-wait", default),
    ]
    assert targets[0]["event"] == targets[1]["event"] == targets[2]["event"] is not None
    kinds = dict(tuples(report, "SELECT stream, kind FROM streams"))
    assert [kinds[stream] for stream in (default, feeder, consumer)] == [
        "default",
        "non-blocking",
        "blocking",
    ]


def projected(report):
    return tuples(
        report, "SELECT name, gpu_ops, count(*) FROM gpu_ranges GROUP BY ALL ORDER BY ALL"
    )


def check_ranges(report):
    # "building" was open before the graph was made, so it does not replay.
    assert projected(report) == [
        ("copies", 5, 1),
        ("layer", 1, 6),
        ("replay", 5, 2),
        ("tail", 2, 2),
        ("worker", 1, 1),
    ]


TOUR_CHECKS = [check_kernels, check_copies, check_calls, check_order, check_ranges]


def check_window(report, number):
    assert tuples(
        report,
        "SELECT short_name, count(*), count(DISTINCT api_call_id) FROM kernels "
        "WHERE api_call_id IS NOT NULL GROUP BY 1 ORDER BY 1",
    ) == [("in_graph", 4, 1), ("spin", number, number)]
    assert projected(report) == [("layer", 1, 3), ("tail", 2, 1), ("window", 5 + number, 1)]
    assert rows(report, "FROM losses") == []
    assert scalar(report, "SELECT duration_ns >= (SELECT max(end_ns) FROM kernels) FROM runs")
