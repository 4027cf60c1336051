"""A real journal that is cut, damaged, or holds nonsense under good checksums, from fixed seeds.

tests/unit/journal tries every byte of a small one, and tests/fuzz has the coverage-guided search.
"""

import dataclasses
import itertools
import random
import struct
from pathlib import Path

import duckdb
import pytest
from faults.journals import HEADER, MARKER, blocks_of, journal_of, kept, records_of
from harness import rows, scalar, warpglass

REPORT = Path("r.warpglass")
JOURNAL = Path("r.warpglass.journal")
TIMELINE = kept("timeline.warpglass.journal")
BLOCK_ENDS = list(itertools.accumulate(map(len, blocks_of(TIMELINE)), initial=len(HEADER)))
FACTS = """SELECT (SELECT count(*) FROM api_calls) AS calls, (SELECT count(*) FROM gpu_ops) AS ops,
  (SELECT count(*) FROM ranges) AS ranges, (SELECT count(*) FROM cpu_samples) AS samples,
  (SELECT count(*) FROM gpu_samples) AS readings, (SELECT cut IS NOT NULL FROM runs) AS is_cut,
  (SELECT coalesce(sum(count), 0) FROM losses WHERE source = 'journal') AS damaged"""
EXTREMES = [0, 1, 2, 255, 2**31 - 1, 2**31, 2**32 - 1, 2**62, 2**63 - 1, 2**63, 2**64 - 1]


def facts_of(journal):
    REPORT.unlink(missing_ok=True)
    JOURNAL.write_bytes(journal)
    return rows(REPORT, FACTS)[0]


def test_a_cut_inside_the_header_leaves_an_empty_report():
    for size in (0, 5, 14, len(HEADER)):
        assert {name for name, value in facts_of(TIMELINE[:size]).items() if value} == {"is_cut"}


@pytest.mark.parametrize("seed", range(3))
def test_a_cut_keeps_all_of_the_blocks_before_it(seed):
    size = random.Random(seed).randrange(len(HEADER), len(TIMELINE))
    facts = facts_of(TIMELINE[:size])
    assert (facts["is_cut"], facts["damaged"]) == (1, 0)
    assert facts == facts_of(TIMELINE[: max(end for end in BLOCK_ENDS if end <= size)])


@pytest.mark.parametrize("seed", range(3))
def test_damage_loses_its_own_block_and_is_counted(seed):
    pick = random.Random(seed)
    start, end = pick.choice(list(itertools.pairwise(BLOCK_ENDS[:-1])))
    at = pick.randrange(start, end - 8)
    facts = facts_of(TIMELINE[:at] + pick.randbytes(8) + TIMELINE[at + 8 :])
    assert JOURNAL.exists()
    assert facts == facts_of(TIMELINE[:start] + TIMELINE[end:]) | {"damaged": 1}


def test_a_file_of_false_starts_is_given_up():
    false_start = MARKER + struct.pack("<I", 100_000)
    assert facts_of(TIMELINE + false_start * 2_000_000)["calls"] == facts_of(TIMELINE)["calls"]
    facts_of(HEADER + false_start * 2_000_000)
    assert "the rest was not read" in scalar(REPORT, "SELECT reason FROM losses")


def spoiled(record, records, pick):
    body = bytearray(record.body)
    at = pick.randrange(0, min(len(body), 96), 4) if body else 0
    match pick.randrange(6):
        case 0:
            return dataclasses.replace(record, type=pick.choice(records).type)
        case 1:
            return dataclasses.replace(record, origin=pick.choice(records).origin)
        case 2:
            body = body[:at]
        case 3:
            body[at:] = pick.randbytes(len(body) - at)
        case _:
            body[at : at + 8] = struct.pack("<Q", pick.choice(EXTREMES))
    return dataclasses.replace(record, body=bytes(body))


@pytest.mark.parametrize("seed", range(8))
def test_nonsense_under_good_checksums_gives_a_report_that_reads_whole(seed):
    pick = random.Random(seed)
    is_timeline = seed % 4 != 3
    records = records_of(TIMELINE if is_timeline else kept("counters.warpglass.journal"))
    # Rare kinds of record are spoiled as often as common ones, but for the clocks and the window,
    # without which nothing else is looked at.
    kinds = sorted({record.type for record in records} - ({1, 3} if seed % 3 else set()))
    for kind in pick.choices(kinds, k=150 if is_timeline else 15):
        at = pick.choice([i for i, record in enumerate(records) if record.type == kind])
        records.insert(
            pick.choice([at, at + 1, pick.randrange(len(records))]),
            spoiled(records[at], records, pick),
        )
    JOURNAL.write_bytes(journal_of(records))
    warpglass("stats", REPORT)
    with duckdb.connect(REPORT, read_only=True) as report:
        for (view,) in report.execute("SHOW TABLES").fetchall():
            report.execute(f"FROM {view}").fetchall()
    for command in (["analyze"], ["export", "-t", "chrome"]) if is_timeline else (["details"],):
        result = warpglass(*command, REPORT, status=None, errors="replace")
        assert result.returncode in (0, 1), result.stderr


def test_a_newer_journal_says_to_upgrade_and_is_left_alone():
    JOURNAL.write_bytes(HEADER[:-4] + struct.pack("<I", 2) + TIMELINE[len(HEADER) :])
    for name in (REPORT, JOURNAL):
        assert "Upgrade Warpglass" in warpglass("stats", name, status=1).stderr
    assert JOURNAL.exists() and not REPORT.exists()
