"""Many children, other recordings, and paths of every kind."""

import os
import shutil
from pathlib import Path

import pytest
from harness import WARPGLASS, in_background, rows, scalar, tuples, warpglass
from record.recorder.running import (
    ANNOTATED,
    REPORT,
    count_ranges,
    profile,
    started,
    work_while_stalled,
)

CHILDREN = f"seq 200 | xargs -P 8 -I N {ANNOTATED} steps 1 && echo done"
STEPS = "SELECT count(end_ns), count(DISTINCT process_id) FROM ranges WHERE name = 'step'"


def test_200_short_lived_programs_with_everything_traced():
    assert warpglass("profile", "-o", "r", "sh", "-c", CHILDREN).stdout == "done\n"
    assert tuples(REPORT, STEPS) == [(200, 200)]
    assert rows(REPORT, "FROM losses WHERE source <> 'cpu samples'") == []


def test_programs_that_come_and_go_while_the_recorder_is_stalled():
    with started("sh", "-c", f"echo ready; read line; {CHILDREN}") as recorder:
        work_while_stalled(recorder)
        assert recorder.wait(120) == 0
    assert tuples(REPORT, STEPS) == [(200, 200)]
    assert rows(REPORT, "FROM losses") == []


def test_two_recordings_at_once_take_two_names():
    with (
        in_background("profile", ANNOTATED, "burst", 2) as first,
        in_background("profile", ANNOTATED, "burst", 3) as second,
    ):
        assert [recorder.stdout.readline() for recorder in (first, second)] == ["ready\n"] * 2
        for recorder in (first, second):
            assert (recorder.communicate("\n\n")[0], recorder.returncode) == ("done\n", 0)
    assert sorted(count_ranges("burst", f"report{n}.warpglass") for n in (1, 2)) == [2, 3]


def test_a_running_recording_is_not_overwritten():
    with started(ANNOTATED, "burst", 5) as recorder:
        second = profile("-f", "true", "echo", "ran", status=1)
        assert second.stdout == "" and "is running" in second.stderr
        recorder.communicate("\n\n")
    assert count_ranges("burst") == 5


def test_a_recording_inside_another_takes_its_program():
    script = f"{ANNOTATED} steps 2; {WARPGLASS} profile -o inner {ANNOTATED} steps 3"
    warpglass("profile", "-o", "r", "sh", "-c", script)
    assert (count_ranges("step"), count_ranges("step", "inner.warpglass")) == (2, 3)


@pytest.mark.parametrize(
    "name",
    [
        "данные 数据 بيانات 🙂",
        'it\'s "a" $(b) `c`;\n\\d',
        "-[a]*?x=1:{b},#~",
        os.fsdecode(b"caf\xe9"),
    ],
    ids=["scripts", "quotes", "patterns", "latin-1"],
)
def test_the_program_the_report_and_every_folder_may_have_any_name(name, tmp_path):
    folder = tmp_path / name
    folder.mkdir()
    program = shutil.copy(ANNOTATED, folder / name)
    options = {"cwd": folder, "env": {"TMPDIR": str(folder)}}
    warpglass("profile", "-o", f"./{name}", program, "steps", 2, **options)
    report = Path(f"{program}.warpglass")
    assert sorted(folder.iterdir()) == [program, report]
    assert count_ranges("step", report) == 2
    module = os.fsencode(name).decode(errors="replace")
    assert (module,) in tuples(report, "SELECT DISTINCT module FROM stack_frames")
    for command in (["stats", "-o", "."], ["analyze"], ["export", "-t", "sqlite"]):
        warpglass(*command, **options)
    assert scalar(folder, "SELECT count(*) FROM runs") == 1
