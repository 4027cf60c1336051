"""The tables that `ncu --csv` prints, written from known values."""

import csv
import io

HEADINGS = [
    "ID",
    "Process ID",
    "Process Name",
    "Host Name",
    "Kernel Name",
    "Context",
    "Stream",
    "Block Size",
    "Grid Size",
    "Device",
    "CC",
]
LAUNCH = [
    "0",
    "77",
    "app",
    "node1",
    "unnamed>::scale(float *, int)",
    "1",
    "7",
    "(256, 1, 1)",
    "(64, 2, 1)",
    "0",
    "9.0",
]
METRICS = [
    ("Duration", "gpu__time_duration.sum", "usecond", "1,234.56", 1_234_560, "ns"),
    ("Memory Throughput", "dram__bytes.sum.per_second", "Gbyte/s", "1.50", 1.5e9, "byte/s"),
    (
        "Memory Throughput",
        "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
        "%",
        "61.84",
        61.84,
        "%",
    ),
    ("SM Frequency", "gpc__cycles_elapsed.avg.per_second", "cycle/nsecond", "1.25", 1.25e9, "hz"),
    ("Grid Size", "launch__grid_size", "", "128", 128, ""),
    ("Executed Instructions", "smsp__inst_executed.sum", "inst", "163,072", 163_072, "inst"),
    ("L2 Hit Rate", "lts__t_sector_hit_rate.pct", "%", "n/a", None, "%"),
]


def details(metrics=METRICS):
    return [
        [*HEADINGS, "Section Name", "Metric Name", "Metric Unit", "Metric Value", "Rule Name"],
        *([*LAUNCH, "Section", label, unit, value] for label, _, unit, value, *_ in metrics),
        [*LAUNCH, "Launch Statistics", "Function Cache Configuration", "", "CachePreferNone"],
    ]


def raw():
    _, names, units, values, *_ = zip(*METRICS, strict=True)
    return [[*HEADINGS, *names], [*[""] * len(HEADINGS), *units], [*LAUNCH, *values]]


def as_csv(rows, **options):
    text = io.StringIO()
    csv.writer(text, **({"quoting": csv.QUOTE_ALL, "lineterminator": "\n"} | options)).writerows(
        rows
    )
    return text.getvalue()


def with_numbers(rows, old, new):
    table = str.maketrans(old, new)
    return [
        [*row[:11], *(cell.translate(table) if cell[:1].isdigit() else cell for cell in row[11:])]
        for row in rows
    ]
