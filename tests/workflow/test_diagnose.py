"""What diagnose does on any machine. tests/gpu/test_diagnose.py has the rest."""

import json
from pathlib import Path

from harness import warpglass

COUNTING = ("sh", "-c", "echo ran >> count; echo hello; exit 7")


def test_the_programs_output_and_status_are_its_own():
    result = warpglass("diagnose", *COUNTING, status=7)
    assert result.stdout == "hello\n"
    assert "No GPU work was recorded" in result.stderr
    assert Path("count").read_text() == "ran\n"


def test_only_a_second_run_that_was_asked_for_is_announced():
    assert "second time" not in warpglass("diagnose", "true").stderr
    assert "second time" not in warpglass("diagnose", "--runs", "1", "true").stderr
    said = warpglass("diagnose", "--runs", "2", "true").stderr
    assert said.index("a second time") < said.index("No GPU work was recorded")


def test_results_go_to_standard_output_when_asked_for():
    assert json.loads(warpglass("diagnose", "--format", "json", "true").stdout)["findings"] == []


def test_an_interrupted_program_still_gets_its_report():
    result = warpglass("diagnose", "-o", "r", "sh", "-c", "kill -INT $PPID; sleep 5", status=None)
    assert "Look closer: warpglass view r.warpglass" in result.stderr


def test_wrong_usage_is_refused_before_the_program_runs():
    for flags in (["--runs", "3"], ["--replay-mode", "kernel"], ["--what-if", "nonsense"]):
        warpglass("diagnose", *flags, *COUNTING, status=2)
    assert not Path("count").exists()


def test_a_misspelt_range_does_not_lose_the_run():
    result = warpglass("diagnose", "--range", "nowhere", "true")
    assert "a range named `nowhere`" in result.stderr
    assert "Look closer" in result.stderr
