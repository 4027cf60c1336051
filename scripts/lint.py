"""Runs the formatters, linters and type checkers over the tracked sources, or the files named."""

import argparse
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
WEB = ROOT / "web"
# One empty file for each translation unit that clang-tidy has passed as it now stands.
TIDY_PASSED = ROOT / ".deps" / "tidy-passed"
PARSED_HEADERS = BUILD / "standard_headers.pch"
# As clang-format lays them out.
NAMESPACE = re.compile(r"namespace (?:([\w:]+) )?\{")
TYPE = re.compile(r"(?:struct|class|union|enum(?: class)?) (?:alignas\S+ )?([\w:]+) (?:[:f].* )?\{")


def run(*command: str | Path) -> bool:
    return subprocess.run(command, cwd=ROOT, check=False).returncode == 0


def list_sources(paths: list[str]) -> list[str]:
    listed = subprocess.check_output(
        ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *paths],
        cwd=ROOT,
        text=True,
    )
    return [name for name in listed.splitlines() if (ROOT / name).exists()]


def tidy_unit(unit: dict[str, str]) -> bool:
    """Checks one translation unit, unless it passed with the same project files before."""
    target = os.path.relpath(BUILD / unit["output"], BUILD)
    dependencies = subprocess.check_output(["ninja", "-t", "deps", target], cwd=BUILD, text=True)
    digest = hashlib.sha256((ROOT / ".clang-tidy").read_bytes() + target.encode())
    for line in dependencies.splitlines()[1:]:
        if line.strip() and "/.deps/" not in line:
            digest.update((BUILD / line.strip()).read_bytes())
    stamp = TIDY_PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    extra = ["-w"]
    if unit["file"].endswith(".cpp"):
        extra += ["-include-pch", str(PARSED_HEADERS), "-Xclang", "-fno-validate-pch"]
    result = subprocess.run(
        ["clang-tidy", "--quiet", "-p", BUILD, *(f"--extra-arg={x}" for x in extra), unit["file"]],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
        return False
    stamp.touch()
    return True


def tidy(files: list[str]) -> bool:
    wanted = {str(ROOT / name) for name in files}
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    units = {unit["file"]: unit for unit in commands if unit["file"] in wanted}
    TIDY_PASSED.mkdir(exist_ok=True)
    flags = [
        "--target=x86_64-conda-linux-gnu",
        "-std=c++20",
        "-O2",
        "-w",
        "-fpch-instantiate-templates",
    ]
    run("clang++-22", *flags, "-xc++-header", "cmake/standard_headers.hpp", "-o", PARSED_HEADERS)
    # Else each reader of a stale log of dependencies would rewrite it, all at once.
    run("ninja", "-C", BUILD, "-t", "recompact")
    with ThreadPoolExecutor(int(os.environ.get("WARPGLASS_JOBS", os.cpu_count() or 1))) as pool:
        return all(list(pool.map(tidy_unit, units.values())))


def check_type_names(files: list[str]) -> bool:
    """The linker takes two types of one name for the same, and mixes up their inline code."""
    places: dict[str, list[str]] = {}
    for name in files:
        scopes: list[str] = []
        for line in (ROOT / name).read_text().splitlines():
            if opened := NAMESPACE.fullmatch(line):
                scopes.append(opened[1] or "")
            elif line.startswith("}  // namespace"):
                scopes.pop()
            elif (defined := TYPE.match(line)) and all(scopes):
                places.setdefault("::".join([*scopes, defined[1]]), []).append(name)
    shared = {kind: names for kind, names in places.items() if len(names) > 1}
    for kind, names in shared.items():
        print(f"{kind} is defined in {' and '.join(names)}. Rename one.")
    return not shared


def check_web(files: list[str], fix: bool) -> bool:
    """Runs Prettier over these files of web/, and unless fixing also tsc and ESLint."""
    if not run(WEB / "install.sh"):
        return False
    tools = WEB / "node_modules" / ".bin"
    if fix:
        return run(tools / "prettier", "--log-level=warn", "--write", *files)
    typescript = [name for name in files if name.endswith((".ts", ".tsx"))]
    results = [run(tools / "prettier", "--log-level=warn", "--check", *files)]
    if typescript:
        results.append(run(tools / "tsc", "--project", WEB))
        results.append(run(tools / "eslint", "--config", WEB / "eslint.config.js", *typescript))
    return all(results)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fix", action="store_true", help="reformat instead of checking")
    parser.add_argument("paths", nargs="*")
    arguments = parser.parse_args()
    sources = list_sources(arguments.paths)
    cpp = [name for name in sources if name.endswith((".cpp", ".hpp", ".c", ".cu", ".cuh"))]
    python = [name for name in sources if name.endswith(".py")]
    typed = [name for name in python if not name.startswith("tests/")]
    web = [
        name
        for name in sources
        if name.startswith("web/") and name.endswith((".ts", ".tsx", ".js", ".css"))
    ]

    results = []
    if cpp and arguments.fix:
        results.append(run("clang-format", "-i", *cpp))
    elif cpp:
        results.append(run("clang-format", "--dry-run", "--Werror", *cpp))
        results.append(check_type_names([name for name in cpp if name.startswith("src/")]))
        results.append(tidy(cpp))
    if python and arguments.fix:
        results.append(run("ruff", "check", "--quiet", "--fix-only", *python))
        results.append(run("ruff", "format", "--quiet", *python))
    elif python:
        results.append(run("ruff", "format", "--check", *python))
        results.append(run("ruff", "check", *python))
    if typed and not arguments.fix:
        results.append(run("mypy", *typed))
    if web:
        results.append(check_web(web, arguments.fix))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
