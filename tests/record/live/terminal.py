"""A real terminal, in a tmux server of the test's own."""

import contextlib
import shlex
import shutil
import subprocess

import pytest
from harness import wait_for

needs_tmux = pytest.mark.skipif(not shutil.which("tmux"), reason="no tmux")


def tmux(*arguments):
    command = ["tmux", "-u", "-f", "/dev/null", "-S", "tmux.socket", *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def screen_with(text):
    return wait_for(lambda: text in (screen := tmux("capture-pane", "-p")) and screen)


@contextlib.contextmanager
def terminal(*command):
    script = shlex.join(map(str, command)) + "; echo ended with $?; read line"
    tmux("new-session", "-d", "-x", 100, "-y", 40, "sh", "-c", script)
    try:
        yield
    finally:
        tmux("kill-server")
