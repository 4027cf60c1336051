import subprocess

import pytest
from harness import BUILD, ROOT, is_sanitized, rows, scalar, tuples, warpglass
from record.recorder.running import ANNOTATED, PROGRAMS, REPORT, count_ranges, profile


def test_every_kind_of_annotation():
    assert profile(ANNOTATED, "features").stdout == "0 0 1 -1\n"
    ranges = {row["name"][:20]: row for row in rows(REPORT, "FROM ranges")}
    assert set(ranges) == {
        *("outer", "registered", "wide 字", "handed over"),
        *("not \ufffd text", "", "x" * 20),
    }
    outer, registered, wide = ranges["outer"], ranges["registered"], ranges["wide 字"]
    assert (wide["parent_id"], wide["depth"], wide["domain"]) == (outer["id"], 1, "")
    assert [registered[key] for key in ("domain", "parent_id", "category", "color", "payload")] == [
        *("bibliothèque", None, "io"),
        *(0xFF00FF00, str(2**64 - 1)),
    ]
    assert wide["start_ns"] < registered["end_ns"] <= wide["end_ns"] - 20_000_000
    assert tuples(REPORT, "SELECT name, category, payload FROM marks") == [("loss", "3", "0.25")]
    assert tuples(
        REPORT,
        "SELECT style, a.name, b.name FROM ranges JOIN threads a ON a.id = thread_id "
        "JOIN threads b ON b.id = end_thread_id",
    ) == [("StartEnd", "first", "second")]


def test_times_agree_with_the_wall_clock():
    script = f"date +%s%N; {ANNOTATED} steps; date +%s%N"
    before, after = map(int, profile("sh", "-c", script).stdout.split())
    start, end = tuples(
        REPORT,
        "SELECT start_unix_ns + start_ns, start_unix_ns + end_ns FROM ranges, runs ORDER BY 1",
    )[0]
    assert before < start <= end - 1_000_000 < after


def test_64_threads_lose_nothing():
    assert profile(ANNOTATED, "threads", 3000).stdout == "done\n"
    assert tuples(REPORT, "SELECT count(DISTINCT tid), count(end_ns) FROM ranges") == [
        (64, 192_000)
    ]
    assert rows(REPORT, "FROM losses") == []


def test_idle_threads_do_not_use_up_the_pool():
    profile(ANNOTATED, "crowd", 1500)
    assert count_ranges("work") == 1500


def test_threads_with_ranges_end_safely_while_os_calls_are_traced():
    warpglass("profile", "-o", "r", "--osrt-threshold", 0, ANNOTATED, "threads", 1)
    assert count_ranges("work") == 64


def test_errno_is_kept():
    profile(ANNOTATED, "errno")
    assert count_ranges("errno") == 100_000


def test_the_old_library():
    profile(PROGRAMS / "old_nvtx")
    assert count_ranges("old") == 1


def test_pythons_nvtx_package_with_multiprocessing(tmp_path):
    python = ROOT / ".deps" / "nvtx" / "bin" / "python"
    if not python.exists():
        pytest.skip("./dev test installs Python's nvtx package")
    (tmp_path / "pool.py").write_text(
        "import multiprocessing, nvtx\n"
        "@nvtx.annotate('work', domain='py', color=0xFF0000FF, category='math')\n"
        "def work(): pass\n"
        "if __name__ == '__main__':\n"
        "    work()\n"
        "    for method in ('fork', 'spawn', 'forkserver'):\n"
        "        child = multiprocessing.get_context(method).Process(target=work)\n"
        "        child.start()\n"
        "        child.join()\n"
    )
    profile(python, "pool.py")
    assert tuples(
        REPORT, "SELECT domain, name, category, count(DISTINCT pid) FROM ranges GROUP BY ALL"
    ) == [("py", "work", "math", 4)]


def test_ranges_can_be_left_out():
    result = warpglass("profile", "-o", "r", "-t", "cuda", "-s", "none", ANNOTATED, "steps")
    assert scalar(REPORT, "SELECT count(*) FROM ranges") == 0
    assert "No GPU work" in result.stderr or "Nothing was recorded" in result.stderr


def test_the_collector_needs_only_glibc_and_shows_no_library_of_its_own():
    if is_sanitized():
        pytest.skip("this collector needs a sanitizer's library")
    collector = BUILD / "lib" / "warpglass" / "libwarpglass_collector.so"
    needed = subprocess.check_output(["patchelf", "--print-needed", collector], text=True).split()
    assert {name.split(".")[0] for name in needed} <= {
        *("libc", "libdl", "libpthread", "libm", "librt", "ld-linux-x86-64")
    }
    symbols = ["x86_64-conda-linux-gnu-nm", "-D", "--defined-only", collector]
    assert " _Z" not in subprocess.check_output(symbols, text=True)


def test_extended_payloads_are_counted_and_their_ranges_keep_the_nesting():
    profile(ANNOTATED, "payloads")
    ranges = "SELECT name, depth, end_ns IS NOT NULL FROM ranges ORDER BY start_ns"
    assert tuples(REPORT, ranges) == [("described", 0, 1), ("[payload]", 1, 1), ("inner", 1, 1)]
    assert tuples(REPORT, "SELECT source, count FROM losses") == [("nvtx payloads", 3)]
