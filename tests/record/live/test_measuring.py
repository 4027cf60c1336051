"""The counters' half inside the program, on stand-in launches."""

import signal
import sys
import time

import pytest
from harness import rows, tuples, wait_for, warpglass
from record.live.programs import DRIVER, STAND_IN
from record.live.running import running
from record.recorder.running import REPORT, children_of, send, stall, status_of

PRELUDE = f"""
import ctypes, os, struct
cuda = ctypes.CDLL("{DRIVER}")
cuda.cuInit(0)

def cubin(**kernels):
    "An ELF file with only a section of code for each kernel."
    names = "".join(f".text.{{name}}\\0" for name in kernels).encode()
    body, headers = names, struct.pack("<I20xQQ24x", len(names), 64, len(names))
    for name, code in kernels.items():
        at = names.index(f".text.{{name}}\\0".encode())
        headers += struct.pack("<I20xQQ24x", at, 64 + len(body), len(code))
        body += code
    return struct.pack("<40xQ12xHH", 64 + len(body), len(kernels) + 1, 0) + body + headers

handles = []
def launch(module, name, blocks=1):
    handles.append(ctypes.create_string_buffer(name))
    cuda.use(module)
    cuda.launch(handles[-1], blocks)
"""
LOADED_BY_THE_PROGRAM = """
for module in (first, second):
    cuda.load(module, len(module))
"""
LOADED_AT_FIRST_USE = """
for module in (first, second):
    cuda.load_lazily(module, len(module))
    launch(module, b"other")
"""
ANOTHER_IS_UNLOADED = """
third = cubin(twin=b"three")
cuda.load(third, len(third))
cuda.unload(third, len(third))
"""


@pytest.mark.parametrize(
    "loading", [LOADED_BY_THE_PROGRAM, LOADED_AT_FIRST_USE], ids=["by-hand", "lazily"]
)
@pytest.mark.parametrize("meanwhile", ["", ANOTHER_IS_UNLOADED], ids=["alone", "unloading"])
def test_kernels_of_one_name_get_their_own_modules_code(loading, meanwhile):
    script = f"""{PRELUDE}
first = cubin(twin=b"one", other=b"same", copy=b"one")
second = cubin(twin=b"two", other=b"same")
{loading}
{meanwhile}
launch(first, b"twin", 1)
launch(second, b"twin", 2)
launch(first, b"copy", 3)
"""
    warpglass("kernels", "-o", "r", sys.executable, "-c", script, env=STAND_IN)
    hashes = dict(tuples(REPORT, "SELECT grid_x, code_hash FROM kernels WHERE name <> 'other'"))
    assert hashes[1] == hashes[3] != hashes[2]


def test_an_unloaded_modules_handle_may_come_back_with_other_code():
    script = f"""{PRELUDE}
module = ctypes.create_string_buffer(cubin(twin=b"one"))
cuda.load(module, len(module))
launch(module, b"twin", 1)
cuda.unload(module, len(module))
module.raw = cubin(twin=b"two")
cuda.load_lazily(module, len(module))
launch(module, b"twin", 2)
"""
    warpglass("kernels", "-o", "r", sys.executable, "-c", script, env=STAND_IN)
    assert len(tuples(REPORT, "SELECT DISTINCT code_hash FROM kernels")) == 2


def test_a_stalled_recorder_loses_no_measurement():
    script = f"""{PRELUDE}
module = cubin(large=os.urandom(70 << 20))
cuda.load(module, len(module))
print("ready", flush=True)
input()
launch(module, b"large")
launch(module, b"after")
"""
    command = ["kernels", "-o", "r", "--set", "full", sys.executable, "-c", script]
    with running(*command, env=STAND_IN) as recorder:
        stall(recorder)
        send(recorder)
        # The program now waits for room, or else has dropped its measurements and ended.
        wait_for(lambda: all(status_of(pid)[0] in "SZ" for pid in children_of(recorder)))
        time.sleep(1.5)
        recorder.send_signal(signal.SIGCONT)
    assert recorder.returncode == 0
    assert rows(REPORT, "FROM losses") == []
    assert tuples(REPORT, "SELECT name FROM kernels ORDER BY id") == [("large",), ("after",)]
