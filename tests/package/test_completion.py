"""Tab, pressed in real shells."""

import os
import pty
import select
import shutil
import signal
from pathlib import Path

import pytest
from harness import WARPGLASS

# Each loads the script, and makes Ctrl-T append the line as it stands to a file.
SHELLS = {
    "bash": (
        ["--norc"],
        """source <(warpglass completion bash)
           bind -x '"\\C-t": echo "$READLINE_LINE" >> lines; READLINE_LINE=; echo NOT""ED'""",
    ),
    "zsh": (
        ["-f"],
        """autoload compinit; compinit -u -D; source <(warpglass completion zsh)
           note() { echo "$BUFFER" >> lines; BUFFER=; echo NOT""ED }; zle -N note
           bindkey '^T' note""",
    ),
    "fish": (
        ["--no-config"],
        """warpglass completion fish | source
           bind \\ct 'commandline >> lines; commandline ""; echo NOT""ED'""",
    ),
}
TYPED_AND_COMPLETED = [
    ("prof", "profile"),
    ("profile --dur", "profile --duration"),
    ("profile --wait pr", "profile --wait primary"),
    ("profile --wait=pr", "profile --wait=primary"),
    ("profile --trace=cuda,nv", "profile --trace=cuda,nvtx"),
    ("profile -o out --stats=true warpgl", "profile -o out --stats=true warpglass"),
    ("profile python tra", "profile python train.warpglass"),
    ("profile python --dur", "profile python --dur"),
    ("stats tra", "stats train.warpglass"),
    ("monitor dm", "monitor dmon"),
]


def wait_for_text(terminal, text):
    seen = b""
    while text not in seen:
        assert select.select([terminal], [], [], 60)[0], seen
        seen += os.read(terminal, 4096)


@pytest.mark.parametrize("shell", SHELLS)
def test_tab(shell):
    program = shutil.which(shell) or pytest.skip(f"{shell} is not installed")
    flags, set_up = SHELLS[shell]
    Path("train.warpglass").touch()
    Path("set_up").write_text(set_up + '\necho REA""DY\n')
    environment = {
        "PATH": f"{WARPGLASS.parent}:/usr/bin:/bin",
        "HOME": os.getcwd(),
        "TERM": "vt100",
    }
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(program, [shell, *flags], environment)
    try:
        os.write(terminal, b"source ./set_up\n")
        wait_for_text(terminal, b"READY")
        for typed, _ in TYPED_AND_COMPLETED:
            os.write(terminal, f"warpglass {typed}\t\x14".encode())
            wait_for_text(terminal, b"NOTED")
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
        os.close(terminal)
    lines = [line.strip() for line in Path("lines").read_text().splitlines()]
    assert lines == [f"warpglass {completed}" for _, completed in TYPED_AND_COMPLETED]
