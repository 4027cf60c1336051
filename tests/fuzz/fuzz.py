"""Builds the libFuzzer targets and runs each for a while.

./dev run python tests/fuzz/fuzz.py [TARGET...] [--seconds N] [--until-quiet]

A target starts from tests/data/fuzz/TARGET, and its corpus grows in build/fuzz/TARGET. An input
that fails is saved among the first, where test_kept_inputs.py runs it from then on.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = ROOT / "build"
DEPS = (ROOT / ".deps").resolve()
KEPT = ROOT / "tests" / "data" / "fuzz"
TARGETS = sorted(path.name.removesuffix("_fuzz.cpp") for path in HERE.glob("*_fuzz.cpp"))

SANITIZERS = "address,undefined"
QUICK_SANITIZER = "quarantine_size_mb=16:malloc_context_size=0:detect_stack_use_after_return=0"
COMPILE = [
    *("ccache", "clang++-22", "-std=c++20", "-O1", "-gline-tables-only", "-w"),
    *(f"-fsanitize=fuzzer-no-link,{SANITIZERS}", "-fno-sanitize-recover=all"),
    *("-D_GLIBCXX_ASSERTIONS", "-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION", "-DFMT_SHARED"),
    *(f"-I{ROOT}/src", f"-isystem{DEPS}/env/include", f"-isystem{DEPS}/include"),
    f"-I{BUILD}/include/arch",
    f"-isystem{DEPS}/env/targets/x86_64-linux/include",
]


def compiled(source):
    output = BUILD / "fuzz" / "objects" / source.relative_to(ROOT).with_suffix(".o")
    output.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([*COMPILE, "-c", source, "-o", output], check=True)
    return output


def build(target):
    """Instrumented objects come first, and so replace their twins in the ordinary libraries."""
    ordinary = f"tests/fuzz/{target}_fuzz"
    subprocess.run([ROOT / "dev", "build", ordinary], check=True)
    link = subprocess.check_output(
        ["ninja", "-t", "commands", "-s", ordinary], cwd=BUILD, text=True
    )
    libraries = [word for word in link.split() if re.search(r"\.(a|so[.\d]*)$|^-l|-state", word)]
    source = HERE / f"{target}_fuzz.cpp"
    patterns = " ".join(re.findall(r"// Instruments: (.*)", source.read_text())).split()
    sources = [source, HERE / "target.cpp"]
    for pattern in patterns:
        matches = sorted((ROOT / "src").glob(pattern))
        assert matches, f"{source.name} names {pattern}, which is not in src"
        sources += matches
    if "ReportWriter" in source.read_text():
        sources.append(HERE / "discarding_writer.cpp")
    program = BUILD / "fuzz" / f"{target}_fuzz"
    flags = [f"-fsanitize=fuzzer,{SANITIZERS}", f"-Wl,-z,muldefs,-rpath,{DEPS}/env/lib"]
    objects = [compiled(path) for path in sources]
    subprocess.run(
        ["clang++-22", *flags, *objects, *libraries, "-o", program], cwd=BUILD, check=True
    )
    return program


def fuzz(target, program, seconds):
    """Whether the round reached code that the corpus had not, or None after a fault."""
    corpus = BUILD / "fuzz" / target
    corpus.mkdir(exist_ok=True)
    options = [f"-max_total_time={seconds}", "-timeout=20", f"-artifact_prefix={KEPT / target}/"]
    options += [f"-dict={HERE}/numbers.dict"]
    os.environ.setdefault("ASAN_OPTIONS", QUICK_SANITIZER)
    result = subprocess.run(
        [program, *options, corpus, KEPT / target], capture_output=True, text=True, errors="replace"
    )
    lines = result.stderr.splitlines()
    progress = [line for line in lines if re.match(r"#\d", line)]
    print(f"{target}: {progress[-1] if progress else ''}", flush=True)
    if result.returncode != 0:
        print(*(line for line in lines if not re.match(r"#\d", line)), sep="\n", flush=True)
        return None
    first, last = re.findall(r"(?:INITED|DONE) +cov: (\d+)", result.stderr)
    return first != last


def finds_no_fault(target, seconds, until_quiet):
    program = build(target)
    while (has_grown := fuzz(target, program, seconds)) and until_quiet:
        pass
    return has_grown is not None


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS, help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=int, default=60, help="for each target")
    parser.add_argument(
        "--until-quiet", action="store_true", help="repeat until a round reaches no new code"
    )
    options = parser.parse_args()
    results = [
        finds_no_fault(target, options.seconds, options.until_quiet) for target in options.targets
    ]
    sys.exit(0 if all(results) else 1)
