"""Small files in other tools' formats, written from known events."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

PID = 4242


def span(category, name, start_us, length_us, pid=PID, tid=PID, **arguments):
    arguments = {key.replace("_", " "): value for key, value in arguments.items()}
    return {
        "ph": "X",
        "cat": category,
        "name": name,
        "pid": pid,
        "tid": tid,
        "ts": start_us,
        "dur": length_us,
        "args": arguments,
    }


def kernel(name, start_us, length_us, correlation, stream=7, device=0, **arguments):
    return span(
        "kernel",
        name,
        start_us,
        length_us,
        device,
        stream,
        device=device,
        context=1,
        stream=stream,
        correlation=correlation,
        grid=[8, 2, 1],
        block=[128, 1, 1],
        **arguments,
    )


def training_events():
    """One step: a copy, two kernels on two streams with an event between them, and a wait."""
    on_gpu = {"pid": 0, "tid": 7, "device": 0, "context": 1, "stream": 7}
    order = span("cuda_sync", "Stream Wait Event", 135, 1, 0, 9, device=0, stream=9, correlation=4)
    order["args"] |= {"wait_on_stream": 7, "wait_on_cuda_event_record_corr_id": 3}
    return [
        kernel("void scale<float>(float*)", 150, 40.5, 2, registers_per_thread=32),
        kernel("add", 191, 9, 5, stream=9),
        span("user_annotation", "step", 100, 200),
        span("python_function", "train.py(12): step", 101, 190),
        span("cpu_op", "aten::mul", 120, 8),
        span("cuda_runtime", "cudaMemcpyAsync", 105, 10, correlation=1),
        span(
            "gpu_memcpy",
            "Memcpy HtoD (Pageable -> Device)",
            110,
            20,
            correlation=1,
            bytes=4096,
            **on_gpu,
        ),
        span("cuda_runtime", "cudaLaunchKernel", 121, 5, correlation=2),
        span("cuda_runtime", "cudaEventRecord", 130, 1, correlation=3),
        span("cuda_runtime", "cudaStreamWaitEvent", 134, 2, correlation=4),
        order,
        span("cuda_driver", "cuLaunchKernel", 140, 4, correlation=5),
        span("gpu_memset", "Memset (Device)", 210, 1, correlation=99, bytes=16, **on_gpu),
        span("cuda_runtime", "cudaDeviceSynchronize", 145, 70, correlation=6),
        {"ph": "s", "id": 2, "pid": PID, "tid": PID, "ts": 121, "cat": "ac2g", "name": "ac2g"},
        {"ph": "M", "name": "thread_name", "pid": PID, "tid": PID, "args": {"name": "main"}},
        {
            "ph": "i",
            "name": "[memory]",
            "pid": PID,
            "tid": PID,
            "ts": 104,
            "args": {"Device Type": 1, "Device Id": 0, "Total Allocated": 4096},
        },
    ]


def trace_text(events, indent=None, **metadata):
    devices = [{"id": 0, "name": "Test GPU", "numSms": 4}, {"id": 1, "name": "Other GPU"}]
    return json.dumps(
        {"deviceProperties": devices, "traceEvents": events, **metadata}, indent=indent
    )


def write_trace(path, events, **metadata):
    Path(path).write_text(trace_text(events, **metadata))
    return path


def global_id(pid, tid=0):
    return (1 << 48) + (pid << 24) + tid


def nsys_tables():
    """Two processes that use the same correlation ids, with their rows out of order."""
    one, two = global_id(10, 10), global_id(20, 21)
    strings = [
        "cudaLaunchKernel_v7000",
        "_Z5scalePf",
        "scale(float *)",
        "step",
        "main",
        "app",
        "read",
        "cudaMemcpy_v3020",
    ]
    on_gpu = {"deviceId": 0, "contextId": 1, "streamId": 7, "correlationId": 5}
    launch = {"demangledName": 2, "mangledName": 1, "gridX": 4, "blockX": 64, **on_gpu}
    call = {"eventClass": 0, "correlationId": 5, "nameId": 0, "returnValue": 0, "callchainId": None}
    nvtx = dict.fromkeys(["end", "text", "textId", "domainId", "endGlobalTid", "int64Value"]) | {
        "globalTid": one
    }
    return {
        "StringIds": [{"id": id, "value": value} for id, value in enumerate(strings)],
        "META_DATA_CAPTURE": [
            {"name": "PROCESS_0:COMMAND", "value": "./app"},
            {"name": "PROCESS_0:ARGUMENT_0", "value": "two words"},
            {"name": "PROCESS_0:ENVIRONMENT_VARIABLE", "value": "API_KEY=hunter2"},
        ],
        "TARGET_INFO_SYSTEM_ENV": [
            {"name": "DeviceEnvironment", "value": "API_KEY=hunter2"},
            {"name": "Hostname", "value": "node1"},
        ],
        "CUPTI_ACTIVITY_KIND_KERNEL": [
            {"start": 900, "end": 1000, "globalPid": global_id(20), **launch},
            {"start": 500, "end": 800, "globalPid": global_id(10), **launch},
        ],
        "CUPTI_ACTIVITY_KIND_MEMCPY": [
            {
                "start": 1210,
                "end": 1250,
                "globalPid": global_id(10),
                **on_gpu,
                "correlationId": 6,
                "bytes": 64,
                "copyKind": 2,
                "srcKind": 2,
                "dstKind": 0,
            },
        ],
        "CUPTI_ACTIVITY_KIND_RUNTIME": [
            {"start": 1200, "end": 1300, "globalTid": one, **call, "correlationId": 6, "nameId": 7},
            {"start": 300, "end": 320, "globalTid": two, **call},
            {"start": 200, "end": 220, "globalTid": one, **call},
            {
                "start": 199,
                "end": 221,
                "globalTid": one,
                **call,
                "eventClass": 67,
                "callchainId": 1,
            },
        ],
        "CUDA_CALLCHAINS": [{"id": 1, "symbol": 4, "module": 5, "stackDepth": 0}],
        "OSRT_API": [{"start": 20, "end": 90, "globalTid": one, "nameId": 6}],
        "NVTX_EVENTS": [
            nvtx
            | {
                "start": 150,
                "end": 250,
                "eventType": 59,
                "text": '=inner "é"\n',
                "int64Value": 2**62 + 1,
            },
            nvtx | {"start": 100, "end": 400, "eventType": 59, "textId": 3},
            nvtx
            | {
                "start": 180,
                "end": 1400,
                "eventType": 60,
                "text": "request",
                "domainId": 1,
                "endGlobalTid": global_id(10, 11),
            },
            nvtx | {"start": 1100, "eventType": 59, "text": "never ends"},
            nvtx | {"start": 600, "eventType": 34, "text": "here"},
            nvtx | {"start": 0, "eventType": 75, "text": "server", "domainId": 1},
        ],
    }


def write_sqlite(path, tables):
    with closing(sqlite3.connect(path)) as database, database:
        for name, rows in tables.items():
            columns = list(rows[0])
            database.execute(f"CREATE TABLE {name} ({', '.join(map(json.dumps, columns))})")
            values = ", ".join(f":{column}" for column in columns)
            database.executemany(f"INSERT INTO {name} VALUES ({values})", rows)
    return path
