"""Writes the generated pages of docs/reference from what the built program prints."""

import argparse
import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import tomllib

ROOT = Path(__file__).resolve().parent.parent
# Any report will do, since the reader declares the same views over each.
REPORT = ROOT / "tests" / "data" / "counters" / "textbook.warpglass"
SCHEMA = ROOT / "src" / "report" / "store" / "schema"
BANNER = "<!-- Generated. To update it, build and run `./dev run python scripts/reference.py`. -->"
# The kinds of `explain` entry that the glossary holds, with their headings.
GLOSSARY = {
    "term": "Timeline terms",
    "cause": "Causes of idle time",
    "metric": "Kernel terms",
    "stall": "Stall reasons",
    "unit": "Hardware units",
}

Row = dict[str, str]


@dataclass(frozen=True)
class Program:
    path: Path

    def text(self, *arguments: str) -> str:
        # An empty home and environment keep the user's own sections and statistics out.
        with tempfile.TemporaryDirectory() as home:
            return subprocess.check_output(
                [self.path, *arguments], env={"HOME": home}, cwd=home, encoding="utf-8"
            )

    def rows(self, command: str, *arguments: str) -> list[Row]:
        rows: list[Row] = json.loads(self.text(command, "--format", "json", *arguments))
        return rows


def escaped(text: str) -> str:
    """Plain text as Markdown. What is already between backquotes stays code."""
    parts = text.split("`")
    parts[::2] = [re.sub(r"[*<]|_(?=_)|(?<=_)_", r"\\\g<0>", part) for part in parts[::2]]
    return "`".join(parts)


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """The first column holds names, and is set as code."""
    lines = [headings, ["---"] * len(headings)]
    lines += [[f"`{name}`", *map(escaped, cells)] for name, *cells in rows]
    return "\n".join(f"| {' | '.join(x.replace('|', '&#124;') for x in line)} |" for line in lines)


def screen(text: str) -> str:
    return f"```text\n{text.rstrip()}\n```"


def options(program: Program) -> list[str]:
    overview = program.text("--help")
    parts = [
        "# Commands and options",
        "This is what `warpglass --help` and `warpglass COMMAND --help` print. Defaults are in\n"
        "brackets. [The command line](command-line.md) has what all commands share.",
        screen(overview),
    ]
    for command in re.findall(r"^  (\w+) ", overview, re.M):
        parts += [f"## {command}", screen(program.text(command, "--help"))]
    fields = program.text("monitor", "--help-query-gpu")
    return [*parts, "## Fields of monitor's queries", screen(fields)]


def rules(program: Program) -> list[str]:
    entries = [entry for entry in program.rows("explain") if entry["kind"] == "rule"]
    return [
        "# Rules",
        "Each finding comes from one rule, and `warpglass explain RULE` prints its text. See\n"
        "[timeline findings](analysis.md#findings) and [kernel findings](kernels.md#findings) for\n"
        "when a rule is reported.",
        table(
            ["Rule", "What it finds, and what its prediction assumes", "Fix"],
            ([entry["term"], entry["meaning"], entry["advice"]] for entry in entries),
        ),
    ]


def glossary(program: Program) -> list[str]:
    entries = program.rows("explain")
    if unplaced := {entry["kind"] for entry in entries} - {"rule", *GLOSSARY}:
        raise SystemExit(f"Give these kinds of term a heading in GLOSSARY: {sorted(unplaced)}")
    parts = ["# Glossary", "`warpglass explain TERM` prints any of these."]
    for kind, heading in GLOSSARY.items():
        rows = (
            [entry["term"], entry["title"], f"{entry['meaning']} {entry['advice']}".strip()]
            for entry in entries
            if entry["kind"] == kind
        )
        parts += [f"## {heading}", table(["Term", "Shown as", "Meaning"], rows)]
    return parts


def sections(program: Program) -> list[str]:
    descriptions = {}
    for path in (ROOT / "src").glob("**/sections/*.toml"):
        section = tomllib.loads(path.read_text(encoding="utf-8"))
        descriptions[section.get("id", path.stem)] = section["description"]
    rows = (
        [row["Section"], row["Sets"].replace(" ", ", "), descriptions[row["Section"]]]
        for row in program.rows("kernels", "--list-sections")
    )
    return [
        "# Sections",
        "A section is a group of metrics that `warpglass kernels` measures and\n"
        "`warpglass details` shows. Choose one with `--section`, or a set of them with `--set`.\n"
        "You can also [write your own](extending.md#sections).",
        table(["Section", "Sets", "Shows"], rows),
    ]


def statistics(program: Program) -> list[str]:
    lines = program.text("stats", "--help-reports").splitlines()
    return [
        "# Statistics",
        "`warpglass stats -r NAME` prints one of these tables. See\n"
        "[their formats](report.md#statistics), or [write your own](extending.md#statistics).",
        table(["Name", "Shows"], (line.split(maxsplit=1) for line in lines)),
    ]


def view_comment(schema: str, view: str) -> str:
    """The comment right above the view's definition."""
    found = re.search(rf"((?:^--.*\n)*)^CREATE VIEW {view} ", schema, re.M)
    return " ".join(line[2:].strip() for line in found[1].splitlines()) if found else ""


def column_comments(schema: str, view: str) -> dict[str, str]:
    """The comments on the columns of the stored table that has the view's name."""
    found = re.search(rf"^CREATE TABLE stored\.{view} \(\n(.*?)^\);", schema, re.M | re.S)
    return dict(re.findall(r'^ +"?(\w+)"? .*?-- (.*)', found[1], re.M)) if found else {}


def views(program: Program) -> list[str]:
    schema = "".join(path.read_text(encoding="utf-8") for path in sorted(SCHEMA.glob("*.sql")))
    columns: dict[str, list[Row]] = {}
    for column in program.rows(
        "query",
        str(REPORT),
        "SELECT table_name, column_name, data_type FROM information_schema.columns "
        "WHERE table_catalog = current_database() AND table_schema = 'main' "
        "ORDER BY table_name, ordinal_position",
    ):
        columns.setdefault(column["table_name"], []).append(column)
    parts = [
        "# Views",
        "These are the columns of every view. [The report](report.md#views) says which to use.",
    ]
    for view, own in columns.items():
        notes = column_comments(schema, view)
        rows = ([x["column_name"], x["data_type"], notes.get(x["column_name"], "")] for x in own)
        parts += [f"## {view}", escaped(view_comment(schema, view))]
        parts += [table(["Column", "Type", "Note"], rows)]
    return parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = os.environ.get("WARPGLASS", ROOT / "build" / "bin" / "warpglass")
    parser.add_argument("--program", type=Path, default=built, help="the warpglass to ask")
    parser.add_argument("--folder", type=Path, default=ROOT / "docs" / "reference")
    arguments = parser.parse_args()
    program = Program(arguments.program.resolve())
    for page in (options, rules, glossary, sections, statistics, views):
        text = "\n\n".join(filter(None, [BANNER, *page(program)]))
        (arguments.folder / f"{page.__name__}.md").write_text(text + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
