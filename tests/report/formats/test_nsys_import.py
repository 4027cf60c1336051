import gzip
import json
import struct
from pathlib import Path

import duckdb
import pytest
from harness import scalar, tuples, warpglass
from report.formats.foreign_files import global_id, nsys_tables, write_sqlite


def test_two_processes_with_the_same_correlation_ids():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()))
    assert tuples(
        "app",
        "SELECT k.pid, k.name, k.start_ns, c.name, c.start_ns FROM kernels k JOIN "
        "api_calls c ON c.id = api_call_id ORDER BY 1",
    ) == [
        (10, "scale(float*)", 500, "cudaLaunchKernel", 200),
        (20, "scale(float*)", 900, "cudaLaunchKernel", 300),
    ]
    assert tuples("app", "SELECT kind, source_memory, target_memory FROM memory_ops") == [
        ("Device-to-Host", "Device", "Pageable")
    ]
    assert tuples("app", "SELECT command, host FROM runs") == [("./app 'two words'", "node1")]
    assert tuples(
        "app", "SELECT start_ns, function FROM api_calls JOIN stack_frames USING (stack_id)"
    ) == [(200, "main")]
    assert scalar("app", "SELECT count(*) FROM api_calls") == 4


def test_ranges_nest_and_own_their_gpu_work():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()))
    assert tuples(
        "app", "SELECT domain, name, depth, end_ns, payload FROM ranges ORDER BY start_ns"
    ) == [
        ("", "step", 0, 400, None),
        ("", '=inner "é"\n', 1, 250, str(2**62 + 1)),
        ("server", "request", 0, 1400, None),
        ("", "never ends", 0, None, None),
    ]
    assert tuples("app", "SELECT name, gpu_ops FROM gpu_ranges ORDER BY name") == [
        ('=inner "é"\n', 1),
        ("never ends", 1),
        ("request", 2),
        ("step", 1),
    ]


def test_the_environment_is_dropped():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()))
    with duckdb.connect("app.warpglass", read_only=True) as report:
        tables = report.sql("SELECT table_name FROM duckdb_tables()").fetchall()
        stored = str([report.sql(f"FROM stored.{name}").fetchall() for (name,) in tables])
    assert "node1" in stored
    assert "hunter2" not in stored


def test_a_trimmed_file_starts_at_its_first_event():
    tables = nsys_tables()
    for row in (row for rows in tables.values() for row in rows):
        row.update({key: row[key] + 10**11 for key in ("start", "end") if row.get(key)})
    write_sqlite("app.sqlite", tables)
    Path("app.gz").write_bytes(gzip.compress(Path("app.sqlite").read_bytes()))
    assert scalar("app.gz", "SELECT duration_ns FROM runs") == 1380


@pytest.mark.parametrize(
    "change, message",
    [
        ({"end": 1}, "row 2: it ends at 1"),
        ({"start": "soon"}, 'row 2: `start` is "soon"'),
        ({"start": None}, "row 2: `start` is empty"),
        ({"mangledName": 77}, "row 2: it names string 77"),
    ],
)
def test_a_broken_row_is_refused_with_its_place(change, message):
    tables = nsys_tables()
    tables["CUPTI_ACTIVITY_KIND_KERNEL"][1].update(change)
    error = warpglass("stats", write_sqlite("app.sqlite", tables), status=1).stderr
    assert f"table CUPTI_ACTIVITY_KIND_KERNEL, {message}" in error


def test_other_and_damaged_databases_are_refused():
    write_sqlite("other.db", {"people": [{"id": 1}]})
    assert "not an export of nsys" in warpglass("stats", "other.db", status=1).stderr
    whole = Path(write_sqlite("app.sqlite", nsys_tables())).read_bytes()
    Path("app.sqlite").write_bytes(whole[: len(whole) // 2])
    assert "damaged or cut short" in warpglass("stats", "app.sqlite", status=1).stderr


@pytest.mark.parametrize(
    "name, command",
    [
        ("my run.nsys-rep", "nsys export --type sqlite -o 'my run.sqlite' 'my run.nsys-rep'"),
        ("a.qdrep", "nsys export --type sqlite -o a.sqlite a.qdrep"),
        ("a.ncu-rep", "ncu --import a.ncu-rep --csv --page raw > a.csv"),
    ],
)
def test_a_closed_format_gets_the_command_that_exports_it(name, command):
    Path(name).write_bytes(b"\x01\x00\x02")
    assert command in warpglass("stats", name, status=1).stderr


def test_the_names_that_mean_a_report():
    warpglass("import", write_sqlite("app.sqlite", nsys_tables()), "-o", "run")
    for name in ["run", "run.warpglass", "run.nsys-rep", "run.qdrep", "run.ncu-rep", ""]:
        assert scalar(name, "SELECT count(*) FROM kernels") == 2
    assert "run.warpglass exists" in warpglass("import", "app.sqlite", "-o", "run", status=1).stderr
    warpglass("import", "app.sqlite", "-o", "run.warpglass", "-f")
    assert "cannot read nothing" in warpglass("stats", "nothing", status=1).stderr


def with_strings(*strings):
    return {"StringIds": [dict(id=id, value=value) for id, value in enumerate(strings)]}


def test_mpi_calls_and_ranks():
    def call(start, name, **more):
        return dict(start=start, end=start + 5, globalTid=global_id(10, 10), textId=name, **more)

    tables = with_strings("MPI_Init", "MPI_Isend", "MPI_Waitall", "MPI_Bcast") | {
        "MPI_RANKS": [dict(globalTid=global_id(10, 10), rank=3)],
        "MPI_OTHER_EVENTS": [call(10, 0)],
        "MPI_P2P_EVENTS": [call(20, 1, size=64)],
        "MPI_START_WAIT_EVENTS": [call(30, 2, requestHandle=handle) for handle in (1, 2)],
        "MPI_COLLECTIVES_EVENTS": [call(40, 3, size=None, recvSize=128)],
    }
    warpglass("import", write_sqlite("app.sqlite", tables))
    assert scalar("app", "SELECT rank FROM processes") == 3
    assert tuples("app", "SELECT name, category, bytes FROM api_calls ORDER BY start_ns") == [
        ("MPI_Init", "set-up", None),
        ("MPI_Isend", "message", 64),
        ("MPI_Waitall", "wait", None),
        ("MPI_Bcast", "collective", 128),
    ]


def test_graphs_traced_whole_and_by_node():
    tables = nsys_tables()
    for row in (kernels := tables["CUPTI_ACTIVITY_KIND_KERNEL"]):
        row["graphNodeId"] = (4 << 32) + 1
    tables["CUPTI_ACTIVITY_KIND_GRAPH_TRACE"] = [kernels.pop() | {"graphId": 6}]
    result = warpglass("import", write_sqlite("app.sqlite", tables))
    assert "--cuda-graph-trace=node" in result.stderr
    assert scalar("app", "SELECT graph FROM stored.graph_nodes") == 4
    assert tuples(
        "app",
        "SELECT graph, g.duration_ns, c.start_ns FROM stored.graph_launches g "
        "JOIN api_calls c ON c.id = api_call_id",
    ) == [(6, 300, 200)]


def test_each_process_may_call_another_gpu_device_0():
    tables = nsys_tables()
    tables["TARGET_INFO_CUDA_DEVICE"] = [
        dict(gpuId=gpu, cudaId=0, pid=pid) for gpu, pid in ((2, 10), (5, 20))
    ]
    tables["TARGET_INFO_CUDA_DEVICE"].append(dict(gpuId=3, cudaId=1, pid=10))
    tables["CUPTI_ACTIVITY_KIND_MEMCPY"][0] |= dict(copyKind=10, srcDeviceId=0, dstDeviceId=1)
    write_sqlite("app.sqlite", tables)
    assert tuples("app.sqlite", "SELECT pid, device FROM kernels ORDER BY 1") == [(10, 2), (20, 5)]
    assert tuples("app.sqlite", "SELECT source_device, target_device FROM memory_ops") == [(2, 3)]


def test_the_innermost_launcher_gives_the_rank():
    tables = nsys_tables()
    del tables["CUPTI_ACTIVITY_KIND_KERNEL"][0]
    tables["META_DATA_CAPTURE"] += [
        dict(name="PROCESS_0:ENVIRONMENT_VARIABLE", value=value)
        for value in ("SLURM_PROCID=1", "RANK=11")
    ]
    assert scalar(write_sqlite("app.sqlite", tables), "SELECT max(rank) FROM processes") == 11


@pytest.mark.parametrize("has_blobs", [True, False])
def test_nccl_payloads_tell_sizes_and_communicators_apart(has_blobs):
    fields = [(0, 18, "NCCL communicator ID", None), (1, 22, "Message size [bytes]", 8)]
    tables = with_strings("ncclAllReduce", "cuLaunchKernelEx", "ncclDevKernel_Generic") | {
        "NVTX_PAYLOAD_SCHEMAS": [dict(domainId=1, schemaId=77, type=1)],
        "NVTX_PAYLOAD_SCHEMA_ENTRIES": [
            dict(domainId=1, schemaId=77, idx=index, type=kind, name=name, offset=offset)
            for index, kind, name, offset in fields
        ],
    }
    for pid in range(1, 5):
        group, start = (pid - 1) // 2, 1000 * ((pid + 1) // 2)
        blob = (
            struct.pack("<6Q", 1, 77, 16, 48, 2**63 + group, 4096 << group) if has_blobs else None
        )
        on_host = dict(globalTid=global_id(pid, pid))
        on_gpu = dict(globalPid=global_id(pid), deviceId=pid, streamId=7, correlationId=1)
        for table, row in {
            "NVTX_EVENTS": dict(
                start=10, end=30, eventType=59, textId=0, domainId=1, binaryData=blob, **on_host
            ),
            "CUPTI_ACTIVITY_KIND_RUNTIME": dict(
                start=15, end=20, nameId=1, correlationId=1, **on_host
            ),
            "CUPTI_ACTIVITY_KIND_KERNEL": dict(
                start=start, end=start + 500, demangledName=2, **on_gpu
            ),
        }.items():
            tables.setdefault(table, []).append(row)
    result = warpglass("import", write_sqlite("app.sqlite", tables))
    assert ("--include-blobs" in result.stderr) != has_blobs
    rows = json.loads(warpglass("ranks", "-f", "json", "app").stdout)["collectives"]
    assert [(row["Communicator"], row["Ranks"], row["Size (byte)"]) for row in rows] == (
        [(str(2**63), 2, 4096), (str(2**63 + 1), 2, 8192)] if has_blobs else [(None, 4, None)]
    )
