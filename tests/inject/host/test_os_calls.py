"""OS calls, and that tracing them changes nothing."""

import subprocess
import sys
from pathlib import Path

import pytest
from harness import in_background, is_sanitized, scalar, tuples
from inject.host.profiling import (
    PROGRAMS,
    REPORT,
    THREADS,
    cpu_ms,
    line_of,
    need,
    need_perf,
    profile,
    stack_of,
)
from record.recorder.progress import wait_for_sweep
from record.recorder.running import kill_program

EVERYTHING = [
    "--trace=cuda,nvtx,osrt,cublas,cudnn,nccl,mpi,openacc,opengl,vulkan",
    "--osrt-threshold=0",
    "--python-sampling",
    "--python-backtrace=cuda",
    "--pytorch",
]


def assert_same_when_profiled(command, flags=()):
    bare = subprocess.run(command, capture_output=True, text=True, check=False)
    assert bare.stdout
    assert profile(*flags, *command, status=bare.returncode).stdout == bare.stdout


def test_a_contended_lock_has_its_callers_line():
    profile(THREADS, "lock")
    waits = tuples(
        REPORT,
        """SELECT t.name, c.category, s.function, s.line, sum(c.duration_ns) > 20e6
           FROM api_calls c JOIN stack_sites s USING (stack_id) JOIN threads t ON t.id = c.thread_id
           WHERE c.domain = 'os' AND c.name = 'pthread_mutex_lock' GROUP BY ALL""",
    )
    assert waits == [("feeder", "lock", "feed", line_of("threads.cpp", "contended lock"), True)]
    assert stack_of("pthread_mutex_lock")[0]["function"] == "pthread_mutex_lock"
    assert scalar(REPORT, "SELECT count(*) FROM api_calls WHERE name = 'usleep'") == 20


def test_the_threshold_leaves_out_shorter_calls():
    profile("--osrt-threshold=150000000", THREADS, "compute")
    assert tuples(REPORT, "SELECT name, duration_ns >= 2e8 FROM api_calls") == [("usleep", True)]


def test_a_future_waits_in_futex():
    profile(THREADS, "future")
    waited = "SELECT sum(duration_ns) FROM api_calls WHERE category = 'wait' AND pid = tid"
    assert scalar(REPORT, waited) > 20e6


def test_a_deadlock_is_an_unfinished_call_with_its_line():
    profile(THREADS, "stuck", status=None)
    stuck = (
        "SELECT name, line FROM api_calls JOIN stack_sites USING (stack_id) WHERE end_ns IS NULL"
    )
    assert tuples(REPORT, stuck) == [("pthread_mutex_lock", line_of("threads.cpp", "deadlock"))]
    assert stack_of("usleep")[1]["function"] == "main::{lambda}"


def test_a_read_that_hangs_after_quick_ones_is_an_unfinished_call():
    script = """
import os
ours, theirs = os.pipe()
for _ in range(100):
    os.write(theirs, b"x")
    os.read(ours, 1)
os.write(1, b"ready\\n")
os.read(0, 1)
"""
    with in_background("profile", "-o", REPORT, sys.executable, "-c", script) as recorder:
        assert recorder.stdout.readline() == "ready\n"
        for _ in range(3):
            wait_for_sweep()
        kill_program(recorder)
        recorder.wait(60)
    assert tuples(REPORT, "SELECT name FROM api_calls WHERE end_ns IS NULL") == [("read",)]


@pytest.mark.parametrize("threshold_ns", [1000, 10**11])
def test_a_slow_read_after_quick_ones_is_not_left_unfinished(threshold_ns):
    script = """
import os
slow = os.popen("sleep 0.3; echo")
zero = os.open("/dev/zero", os.O_RDONLY)
for _ in range(100): os.read(zero, 1)
os.read(slow.fileno(), 1)
"""
    profile(f"--osrt-threshold={threshold_ns}", sys.executable, "-c", script)
    assert scalar(REPORT, "SELECT count(*) FROM api_calls WHERE end_ns IS NULL") == 0


def test_a_stack_that_is_too_deep_ends_in_a_mark():
    profile(THREADS, "deep")
    assert stack_of("usleep")[-1]["function"] == "[frames left out]"
    assert "[frames left out]" not in [frame["function"] for frame in stack_of("nanosleep")]
    need_perf()
    assert cpu_ms("[frames left out]") > 0.9 * cpu_ms("descend") > 0


def test_a_python_stack_that_is_too_deep_ends_in_a_mark():
    script = """
import select
def descend(n): descend(n - 1) if n else select.select([], [], [], 0.01)
descend(300)
"""
    profile("--python-backtrace", sys.executable, "-c", script)
    assert [frame["function"] for frame in stack_of("select")][-2:] == [
        "descend",
        "[frames left out]",
    ]


def test_io_and_allocations_have_their_sizes():
    script = """
import os, socket
os.write(os.open("out", os.O_CREAT | os.O_WRONLY), b"x" * 3_000_001)
a, b = socket.socketpair()
a.send(b"x" * 1234)
b.recv(9999)
"""
    profile("--osrt-threshold=0", sys.executable, "-c", script)
    calls = set(tuples(REPORT, "SELECT name, category, bytes FROM api_calls"))
    assert {
        ("write", "file", 3_000_001),
        ("send", "socket", 1234),
        ("recv", "socket", 1234),
    } <= calls
    assert {"malloc", "free"} <= {name for name, _, size in calls if (size or 0) > 3_000_000}
    assert stack_of("malloc")[0]["function"] == "malloc"


@pytest.mark.parametrize("flags", [[], EVERYTHING], ids=["default", "everything"])
def test_errno_cancellation_versions_and_signal_handlers_are_kept(flags):
    assert_same_when_profiled([PROGRAMS / "host_manners"], flags)
    assert [frame["function"] for frame in stack_of("pthread_join")][:1] == ["pthread_join"]


@pytest.mark.parametrize("flags", [[], EVERYTHING], ids=["default", "everything"])
def test_bash_behaves_the_same(flags):
    script = """
trap 'echo trapped' USR1; kill -USR1 $$
seq 1000 | sort -r | head -n 2
(sleep 0.05; exit 4) & wait $!; echo $?
read -t 0.05 line < <(exec sleep 1000); echo $?; kill $!
echo "$(printf a; false)$?"; ls /proc/self/fd | wc -l
exit 5"""
    assert_same_when_profiled(["bash", "-c", script], flags)


@pytest.mark.parametrize(
    "flags",
    [[], EVERYTHING, ["--sampler=timer", "--python-sampling"]],
    ids=["default", "everything", "timer"],
)
@pytest.mark.usefixtures("plain_threads")
def test_python_with_threads_and_multiprocessing_behaves_the_same(flags):
    Path("program.py").write_text("""
import multiprocessing, subprocess, threading, time
from concurrent.futures import ThreadPoolExecutor

def total(n):
    return sum(i * i for i in range(n))

def for_ever():
    while True:
        time.sleep(0.001)

if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(total, [100_000, 200_000]))
    threading.Thread(target=for_ever, daemon=True).start()
    print(list(ThreadPoolExecutor(4).map(total, range(100_000, 100_004))))
    print(subprocess.check_output(["echo", "child"]))
""")
    assert_same_when_profiled([sys.executable, "program.py"], flags)
    assert scalar(REPORT, "SELECT count(DISTINCT pid) FROM api_calls") >= 5
    assert scalar(REPORT, "SELECT count(*) FROM losses WHERE source = 'stacks'") == 0


# A sanitizer that missed the wait would take the thread's lock for a second one, and say so.
HANDOVER = """
#include <pthread.h>
#include <stdio.h>
pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
const char* word;
void* hand_over(void* given) {
  pthread_mutex_lock(&mutex);
  word = given;
  pthread_cond_signal(&changed);
  pthread_mutex_unlock(&mutex);
  return NULL;
}
int main() {
  pthread_t thread;
  pthread_mutex_lock(&mutex);
  pthread_create(&thread, NULL, hand_over, "hello");
  while (word == NULL) pthread_cond_wait(&changed, &mutex);
  pthread_mutex_unlock(&mutex);
  pthread_join(thread, NULL);
  puts(word);
}
"""


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_behaves_the_same(sanitizer):
    if is_sanitized():
        pytest.skip("two sanitizers' libraries cannot share a process")
    Path("hello.c").write_text(HANDOVER)
    build = [need("gcc"), f"-fsanitize={sanitizer}", "-pthread", "hello.c"]
    if subprocess.run(f"{' '.join(build)} && ./a.out", shell=True, check=False).returncode != 0:
        pytest.skip("that sanitizer does not work here")
    assert_same_when_profiled(["./a.out"])


def test_a_parallel_make_behaves_the_same():
    Path("Makefile").write_text(
        "all: a b c d e f\n\t@cat $^; rm $^\n"
        "a b c:\n\t@$(MAKE) -s $@.part && mv $@.part $@\n"
        "d e f a.part b.part c.part:\n\t@sleep 0.02; echo $@ > $@\n"
    )
    assert_same_when_profiled([need("make"), "-s", "-j4"])
    assert scalar(REPORT, "SELECT count(*) FROM api_calls WHERE category = 'sleep'") == 6


def test_a_newer_libcs_function_is_traced_when_linked_and_never_found_by_name():
    """Otherwise a program would find it also where libc has none."""
    python = Path("/usr/bin/python3")
    if not python.exists() or b"sem_clockwait" not in python.read_bytes():
        pytest.skip("the system has no Python that uses sem_clockwait")
    script = """
import ctypes, threading
threading.Event().wait(0.01)
def address(library): return ctypes.cast(ctypes.CDLL(library).sem_clockwait, ctypes.c_void_p).value
print(address(None) == address("libpthread.so.0"))
"""
    assert profile("-s", "none", python, "-c", script).stdout == "True\n"
    assert stack_of("sem_clockwait")[0]["function"] == "sem_clockwait"
