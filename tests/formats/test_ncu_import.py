import csv
import io
from pathlib import Path

import pytest
from harness import tuples, warpglass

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


def as_people_save_it(rows, form):
    spreadsheet = {"quoting": csv.QUOTE_MINIMAL, "lineterminator": "\r\n"}
    log = '==PROF== Connected to process 77\nsize: 5" x 7", sum 1,5\n'
    return {
        "untouched": as_csv(rows).encode(),
        "log around it": (log + as_csv(rows) + "==PROF== Done\nbye\n").encode(),
        "powershell": (log + as_csv(rows)).replace("\n", "\r\n").encode("utf-16"),
        "spreadsheet": as_csv([*rows, [""] * 16], **spreadsheet).encode("utf-8-sig"),
        "german spreadsheet": as_csv(
            with_numbers(rows, ",.", ".,"), delimiter=";", **spreadsheet
        ).encode(),
        "french tabs": as_csv(
            with_numbers(rows, ",.", "\u202f,"), delimiter="\t", **spreadsheet
        ).encode(),
    }[form]


@pytest.mark.parametrize("page", [details, raw])
@pytest.mark.parametrize(
    "form",
    [
        "untouched",
        "log around it",
        "powershell",
        "spreadsheet",
        "german spreadsheet",
        "french tabs",
    ],
)
def test_both_pages_in_every_form(page, form):
    Path("out").write_bytes(as_people_save_it(page(), form))
    found = tuples(
        "out",
        "SELECT metric, value, unit, short_name, duration_ns, grid_y, block_x FROM "
        "kernel_metrics JOIN kernels ON id = kernel_id ORDER BY metric",
    )
    assert found == sorted(
        (name, value, unit, "scale", 1_234_560, 2, 256) for _, name, _, _, value, unit in METRICS
    )


def test_joined_outputs_keep_their_launches_apart():
    Path("out.csv").write_text(as_csv(details()) + as_csv(raw()))
    assert tuples("out.csv", "SELECT start_ns FROM kernels ORDER BY id") == [(0,), (1_234_560,)]


def test_a_lone_separator_is_ambiguous_only_after_a_spreadsheet():
    rows = details([("Duration", "", "ns", "163,072")])
    Path("out.csv").write_text(as_csv(rows))
    assert tuples("out.csv", "SELECT duration_ns FROM kernels") == [(163_072,)]
    Path("out.csv").write_text(as_csv(rows, delimiter=";", quoting=csv.QUOTE_MINIMAL))
    assert (
        'line 2: "163,072" may mean 163072 or 163.072'
        in warpglass("stats", "out.csv", status=1).stderr
    )


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('"61.84"', '"61,84"', 'line 4: "61,84" is written with another decimal mark'),
        ('"1.25"', '"Jan-25"', 'line 5: SM Frequency is "Jan-25"'),
        ('"163,072"', "163,072,000", "line 7: the row has 17 fields"),
        (',"inst","163,072"', "", "line 7: the row has 13 fields"),
        ('"usecond"', '"fortnight"', "line 2: the duration"),
        ('PreferNone"\n', "Pref", "line 9: a quote is never closed"),
        ('"Metric Value"', '"Average"', "line 1: the header needs"),
        ('"Kernel Name"', '"Name"', "has no CSV header"),
    ],
)
def test_a_broken_table_is_refused_with_its_line(old, new, message):
    Path("out.csv").write_text(as_csv(details()).replace(old, new))
    assert message in warpglass("stats", "out.csv", status=1).stderr
