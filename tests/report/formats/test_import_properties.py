"""Seeded random files: each reads as the events that it was made from, however it was saved."""

import gzip
import json
import random
from pathlib import Path

import duckdb
import pytest
from harness import warpglass
from report.formats.foreign_files import (
    global_id,
    kernel,
    nsys_tables,
    span,
    trace_text,
    training_events,
    write_sqlite,
)
from report.formats.ncu_files import as_csv, details, with_numbers

SEEDS = range(6)
NAMES = ["step", "a,b", 'say "x"', "},{", "é字😀", "back\\slash", "=1+1", "two\nlines"]
LAUNCHES = """
SELECT k.name, k.duration_ns, k.start_ns - c.start_ns, c.tid, k.stream,
       (SELECT list(range_name ORDER BY range_name) FROM range_gpu_ops r WHERE r.id = k.id)
FROM kernels k JOIN api_calls c ON c.id = k.api_call_id
"""


def imported(path, sql):
    warpglass("import", path, "-o", "imported")
    with duckdb.connect("imported.warpglass", read_only=True) as report:
        return sorted(report.sql(sql).fetchall())


def random_run(generator):
    """Ranges as (tid, name, start, end), and launches as (tid, time, what LAUNCHES gives)."""
    ranges, launches = [], []
    base = generator.choice([1, 10**12, 1_700_000_000 * 10**9])
    for tid in range(1, generator.randint(2, 4)):
        now, stack = base, []
        for _ in range(generator.randint(1, 2000)):
            now += generator.randint(2, 5000)
            if (choice := generator.random()) < 0.25 and len(stack) < 6:
                stack.append((generator.choice(NAMES), now))
            elif choice < 0.5 and stack:
                ranges.append((tid, *stack.pop(), now))
            else:
                length, delay, stream = (generator.randrange(top) for top in (10**6, 10**4, 3))
                inside = sorted(name for name, _ in stack) or None
                launches.append(
                    (now, (generator.choice(NAMES), length, delay, tid, stream, inside))
                )
        ranges += [(tid, *entry, now + 10) for entry in stack]
    return ranges, launches


def saved(generator, text):
    text = text.replace("\n", generator.choice(["\n", "\r\n"]))
    encoding = generator.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16"])
    Path("file").write_bytes(generator.choice([bytes, gzip.compress])(text.encode(encoding)))
    return "file"


def by_launch(rows):
    return sorted(rows, key=lambda row: row[:5])


@pytest.mark.parametrize("seed", SEEDS)
def test_pytorch(seed):
    generator = random.Random(seed)
    ranges, launches = random_run(generator)

    def us(ns):
        return f"<{ns // 1000}.{ns % 1000:03}>"

    events = [
        span("user_annotation", name, us(start), us(end - start), tid=tid)
        for tid, name, start, end in ranges
    ]
    for id, (now, (name, length, delay, tid, stream, _)) in enumerate(launches, 1):
        events.append(span("cuda_runtime", "cudaLaunchKernel", us(now), 0, tid=tid, correlation=id))
        events.append(kernel(name, us(now + delay), us(length), id, stream))
    events = [dict(generator.sample(list(event.items()), len(event))) for event in events]
    generator.shuffle(events)
    text = json.dumps(
        generator.choice([events, {"traceEvents": events}]),
        indent=generator.choice([None, 0, 2, "\t"]),
        ensure_ascii=generator.random() < 0.5,
    )
    path = saved(generator, text.replace('"<', "").replace('>"', ""))
    assert imported(path, LAUNCHES) == by_launch(row for _, row in launches)


@pytest.mark.parametrize("seed", SEEDS)
def test_nsys(seed):
    generator = random.Random(seed)
    ranges, launches = random_run(generator)
    tables = {
        "StringIds": [
            dict(id=id, value=name) for id, name in enumerate([*NAMES, "cuLaunchKernel"])
        ],
        "CUPTI_ACTIVITY_KIND_RUNTIME": [],
        "CUPTI_ACTIVITY_KIND_KERNEL": [],
        "NVTX_EVENTS": [
            dict(start=start, end=end, eventType=59, globalTid=global_id(9, tid))
            | generator.choice(
                [dict(text=name, textId=None), dict(text=None, textId=NAMES.index(name))]
            )
            for tid, name, start, end in ranges
        ],
    }
    for id, (now, (name, length, delay, tid, stream, _)) in enumerate(launches, 1):
        tables["CUPTI_ACTIVITY_KIND_RUNTIME"].append(
            dict(
                start=now,
                end=now + 1,
                globalTid=global_id(9, tid),
                correlationId=id,
                nameId=len(NAMES),
            )
        )
        tables["CUPTI_ACTIVITY_KIND_KERNEL"].append(
            dict(start=now + delay, end=now + delay + length, demangledName=NAMES.index(name))
            | dict(deviceId=0, streamId=stream, correlationId=id)
            | (dict(globalPid=global_id(9), contextId=1, aLaterColumn="x") if seed % 2 else {})
        )
    for rows in tables.values():
        generator.shuffle(rows)
    path = write_sqlite("file", {name: rows for name, rows in tables.items() if rows})
    assert imported(path, LAUNCHES) == by_launch(row for _, row in launches)


@pytest.mark.parametrize("seed", SEEDS)
def test_ncu(seed):
    generator = random.Random(seed)
    scales = {
        "byte": 1,
        "Kbyte": 1e3,
        "Gbyte/s": 1e9,
        "usecond": 1e3,
        "ms": 1e6,
        "Mhz": 1e6,
        "%": 1,
    }
    metrics = []
    for index in range(200):
        value = round(generator.lognormvariate(5, 5), generator.choice([0, 2]))
        unit = generator.choice(list(scales))
        shown = f"{value:,.2f}".removesuffix(".00")
        metrics.append((f"unit__metric{index:03}", None, unit, shown, value * scales[unit]))
    rows = with_numbers(details(metrics), ",.", generator.choice([",.", ".,", " ,", "'."]))
    order = generator.sample(range(15), 15) if seed % 2 else range(15)
    text = as_csv(
        [[row[column] for column in order] for row in rows],
        delimiter=generator.choice(",;\t"),
        quoting=generator.randrange(2),
    )
    path = saved(generator, generator.choice(["", "==PROF== Connected\n1, 2, 3\n"]) + text)
    found = imported(path, "SELECT metric, value FROM kernel_metrics")
    assert found == [(name, pytest.approx(value)) for name, *_, value in metrics]


@pytest.mark.parametrize("form", ["pytorch", "nsys", "ncu"])
def test_a_damaged_file_is_read_or_refused_by_name(form):
    generator = random.Random(1)
    whole = {
        "pytorch": lambda: trace_text(training_events()).encode(),
        "nsys": lambda: Path(write_sqlite("whole", nsys_tables())).read_bytes(),
        "ncu": lambda: as_csv(details()).encode(),
    }[form]()
    filled = [index for index, byte in enumerate(whole) if byte]
    for _ in range(12):
        damaged = bytearray(whole)
        at = generator.choice(filled)
        if is_cut := generator.random() < 0.3:
            del damaged[at:]
        else:
            damaged[at] = generator.choice(b'\x00\xff",{]9-')
        Path("damaged").write_bytes(damaged)
        result = warpglass("import", "damaged", "-f", status=None, errors="replace")
        assert result.returncode == 1 or (
            result.returncode == 0 and not (is_cut and form == "pytorch")
        )
        assert "damaged" in result.stderr
