"""`kernels --interactive`, on a program that uses only NVTX, and on stand-in launches."""

import json
import re
import sys
from pathlib import Path

import pytest
from harness import WARPGLASS, tuples, warpglass
from record.live.programs import LAUNCHES, SERVING, STAND_IN
from record.live.terminal import needs_tmux, screen_with, terminal, tmux

LINES = "range load\\nstart request\\nrange forward\\nrange backward\\nend\\nrange save\\n"
# `cat` ends at once, since the prompt has the input.
PROGRAM = ["sh", "-c", f"cat; printf '{LINES}' | {SERVING} > answers; touch finished"]
STEPPING = ["kernels", "--interactive", "-o", "r"]


def step(commands, program=PROGRAM):
    result = warpglass(*STEPPING, *program, input=commands, timeout=120, env=STAND_IN)
    points = [line.split() for line in result.stdout.splitlines() if " thread " in line]
    return [f"{words[0]} {words[3]} {words[4]}" for words in points], result


def test_commands_from_a_pipe():
    points, _ = step("start\nuntil ^back\nend 2\nlist 3\n")
    assert points == [
        "1 start load",
        "3 start request",
        "6 start backward",
        "8 end request",
        "6 start backward",
        "7 end backward",
        "8 end request",
    ]
    assert Path("finished").exists()


def test_launches_and_calls():
    points, result = step("launch\ncall\ncall\nuntil back\n", [sys.executable, "-c", LAUNCHES])
    assert points == [
        "1 launch forward(float*)",
        "2 launch backward(float*)",
        "3 call cudaDeviceSynchronize",
        "4 launch forward(float*)",
        "5 launch backward(float*)",
    ]
    assert "backward(float*) <<<(2, 1, 1), (32, 1, 1)>>>" in result.stdout
    assert tuples("r.warpglass", "FROM kernels") == []


def test_each_chosen_launch_is_measured_and_shown_once():
    commands = "launch 2\nmeasure\nmeasure\nlaunch 3\nmeasure\n"
    _, result = step(commands, ["--format", "json", sys.executable, "-c", LAUNCHES])
    _, _, first, second = re.split(r"^ +\d+  thread .*\n", result.stdout, flags=re.M)
    assert [len(json.loads(page)["kernels"]) for page in (first, second)] == [1, 1]
    assert "forward" in first
    assert "backward" in second
    assert result.stderr.count("not stand before a launch") == 1
    assert tuples("r.warpglass", "SELECT short_name, grid_x, end_ns - start_ns FROM kernels") == [
        ("forward", 2, 500_000),
        ("backward", 3, 750_000),
    ]


def test_a_script_as_an_editor_saves_it():
    assert step("\ufeff# To the end\r\n\r\n  u save  \r\ne")[0][1:] == [
        "9 start save",
        "10 end save",
    ]


def test_mistakes_leave_the_program_where_it_stands():
    points, result = step("jump\nuntil (\nstart 0\nmeasure\nend\n")
    assert points == ["1 start load", "2 end load"]
    for words in [
        "`jump` is not a command",
        "regular expression",
        "count",
        "not stand before a launch",
    ]:
        assert words in result.stderr


def test_stepping_past_the_end():
    assert "The program has ended." in step("launch\nlaunch\n")[1].stdout


def test_quit_ends_the_program_and_keeps_the_report():
    step("quit\n")
    assert not Path("finished").exists()
    assert Path("r.warpglass").exists()


@pytest.mark.parametrize("option", ["-c1", "--replay-mode=application"])
def test_options_that_choose_launches_are_refused(option):
    assert "prompt" in warpglass(*STEPPING, option, "true", status=2).stderr


@needs_tmux
def test_the_prompt_in_a_terminal():
    with terminal(WARPGLASS, *STEPPING, *PROGRAM):
        screen_with("start   load\n(warpglass)")
        tmux("send-keys", "start", "Enter")
        screen_with("start   request")
        # The program is held: it has answered its first line and no other.
        assert Path("answers").read_text() == "ready\ndone\n"
        tmux("send-keys", "Enter")
        screen_with("start   forward")
        tmux("send-keys", "continue", "Enter")
        screen_with("ended with 0")
