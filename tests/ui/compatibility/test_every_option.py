"""Every option that the help of a command for nsys or ncu lists has an effect, or says it has none.

An option that the help leaves out is declared with its notice, so it cannot lack one. The other
files here check that the effects are the right ones.
"""

import re
import shutil
import sys
from pathlib import Path

import pytest
from harness import STAND_IN, TEXTBOOK, warpglass
from stand_ins import TOUR

# All that the recorder tells the program, but for what differs in each run.
SHOW_PLAN = r"""
import os, re
page = open(os.environ["WARPGLASS_RECORDER"] + "/control", "rb").read().decode("latin-1")
fields = page[re.search("cache_control|capture\0", page).start():].split("\0")
plan = dict(zip(fields[::2], fields[1::2]))
lists = [open(plan.pop(name)).read() for name in list(plan) if name.endswith("_file")]
plan.pop("tsc_ticks_per_ms", None)
print(plan, lists, os.environ["LD_PRELOAD"], os.environ.get("A"))
"""
PROGRAM = [sys.executable, "-S", "-c", SHOW_PLAN]
FORMS = {
    "profile": (["profile", "-s", "none"], PROGRAM),
    "kernels": (["kernels", "--section", "LaunchStats"], PROGRAM),
    "import": (["kernels", "-i", TEXTBOOK], []),
    "stats": (["stats", "../tour.warpglass"], []),
}
# A value that is not the default, where the help does not list any.
VALUES = {
    "--output": "other",
    "--env-var": "A=B",
    "--trace": "cublas",
    "--capture-range": "cudaProfilerApi",
    "--nvtx-capture": "step",
    "--capture-range-end": "none",
    "--cuda-graph-trace": "graph",
    "--cudabacktrace": "all",
    "--python-backtrace": "cuda",
    "--gpu-metrics-frequency": "100",
    "--keep-last": "5",
    "--export": "sqlite",
    "--set": "roofline",
    "--section": "Occupancy",
    "--metrics": "lts__t_sectors.sum",
    "--kernel-name": "divergent",
    "--kernel-id": "::divergent:1",
    "--nvtx-include": "step/",
    "--nvtx-exclude": "step/",
    "--devices": "1",
    "--log-file": "log",
    "--chips": "t4",
    "--baseline": "absent",
    "--reports": "cuda_api_trace",
    "--format": "csv",
    "--timeunit": "us",
    "--steps": "99",
    "--time": "0:0.000001",
    "--filter-time": "/1us",
    "--filter-nvtx": "absent",
}
# Options that act only beside others.
CONTEXTS = {
    ("kernels", "--chips"): ["--set", "basic"],
    ("import", "--kernel-name-base"): ["-k", "divergent"],
    ("import", "--filter-mode"): ["-c", "1"],
    ("import", "--print-source"): ["--page", "source", "-c", "1"],
}
CHOICES = re.compile(r"[\w,-]+(\|[\w,-]+)+")
# What shows only in time, in the report or on another machine, and the file that tests it there.
ELSEWHERE = {
    "ui/compatibility/test_profile.py": """profile:--force-overwrite --wait --delay --duration
        profile:--kill --sample --cpuctxsw --start-later --session-new --gpu-metrics-device
        --nvtx-domain-include --nvtx-domain-exclude profile:--stats""",
    "ui/compatibility/test_kernels.py": """kernels:--page kernels:--csv kernels:--import
        import:--import kernels:--log-file --nvtx --query-metrics""",
    "inject/host/test_sampling.py": "--sampler --sampling-frequency",
    "record/live/test_flight_recorder.py": "--keep-at-most --range-limit",
    "record/live/test_remote.py": "--remote",
    "record/live/test_stepping.py": "kernels:--interactive",
    "record/watch/test_session.py": "--write-on --hang-after",
    "report/estimates/test_stand_in.py": "kernels:--share-gpu",
    "analysis/kernel/test_metrics.py": "--section-folder",
    "analysis/kernel/test_details.py": "kernels:--format kernels:--print-source",
    "analysis/test_stats.py": "--report-dir stats:--force-overwrite",
}


def listed_options(form):
    """Each one's last name, placeholder and default."""
    text = warpglass(FORMS[form][0][0], "--help").stdout
    entries = re.split(r"\n {2,6}(?=-)", text.split("Options:")[1].split("\n\n")[0])[1:]
    pattern = r"(?:-[\w-]+, )*(--[\w-]+)(?: (\S+))?.*?(?:\[([^\]\s]+)\])?$"
    found = [re.match(pattern, entry, re.S).groups() for entry in entries]
    return [option for option in found if option[0] != "--help"]


def words_for(name, placeholder, default):
    if placeholder is None:
        return [name]
    if name in VALUES:
        return [f"{name}={VALUES[name]}"]
    if CHOICES.fullmatch(placeholder):
        return [f"{name}={[x for x in placeholder.split('|') if x != default][-1]}"]
    guesses = {"[BOOL]": "false" if default == "true" else "true", "N": "3", "NUMBER": "3"}
    assert placeholder in guesses, f"give {name} a value in VALUES, or its test in ELSEWHERE"
    return [f"{name}={guesses[placeholder]}"]


def outcome(form, words, folder):
    """All that a script could notice, and whether it was told that something had no effect."""
    before, after = FORMS[form]
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    result = warpglass(*before, *words, *after, status=None, cwd=folder)
    assert result.returncode in (0, 1), result.stderr
    files = sorted(path.name for path in folder.iterdir())
    return (result.returncode, result.stdout, files), " has no effect" in result.stderr


def file_that_tests(form, name):
    tested = (
        path for path, names in ELSEWHERE.items() if {name, f"{form}:{name}"} & {*names.split()}
    )
    return next(tested, None)


@pytest.mark.parametrize("form", FORMS)
def test_every_option_has_an_effect_or_a_notice(form):
    if form == "stats":
        warpglass("profile", "-o", "tour", "-s", "none", *TOUR, env=STAND_IN)
    folder = Path("run")
    usual, has_notice = outcome(form, [], folder)
    assert not has_notice and outcome(form, [], folder)[0] == usual
    options = listed_options(form)
    assert len(options) > 5
    silent = []
    for name, placeholder, default in options:
        if path := file_that_tests(form, name):
            assert name in (Path(__file__).parents[2] / path).read_text(), path
        elif name == "--force-overwrite":
            Path("taken.warpglass").touch()
            assert outcome(form, ["-o", "../taken"], folder)[0][0] == 1
            assert outcome(form, ["-o", "../taken", name], folder)[0][0] == 0
        else:
            context = CONTEXTS.get((form, name), [])
            without = outcome(form, context, folder)[0] if context else usual
            seen, has_notice = outcome(
                form, context + words_for(name, placeholder, default), folder
            )
            silent += [name] if seen == without and not has_notice else []
    assert silent == []
