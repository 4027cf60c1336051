"""The manual's links, and that it names all that the product has and nothing else."""

import functools
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT, WARPGLASS, warpglass
from manual.pages import PAGES, code_spans, help_screens, prose

REFERENCE = ROOT / "docs" / "reference"
# Flags of other programs that the pages mention.
OTHERS = {
    "--cap-add",
    "--resume",
    "--print-api-trace",
    "--profile",
    "--include-blobs",
    "--env-isolation",
}
for script in [
    *ROOT.glob("bench/*.py"),
    *ROOT.glob("examples/*.py"),
    *ROOT.glob("tests/fuzz/*.py"),
]:
    OTHERS |= set(re.findall(r'add_argument\(\s*"(--[\w-]+)', script.read_text()))
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


@functools.cache
def takes(command, flag):
    if re.search(rf"^ +(-[\w-]+, )*{flag}\b(?!-)", help_screens()[command], re.M):
        return True
    return "has no option" not in warpglass(command, f"{flag}=x", "--help", status=None).stderr


@each_page
def test_links_lead_somewhere(page):
    for link in links(page):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


@each_page
def test_named_sources_exist(page):
    for span in code_spans(page):
        if re.fullmatch(r"(src|tests|examples|bench|scripts|packaging|cmake)/[a-z\d_./*-]*", span):
            assert list(ROOT.glob(span.rstrip("/"))), span


@each_page
def test_flags_in_running_text_exist(page):
    screens = help_screens()
    for span in code_spans(page):
        first, *rest = span.removeprefix("warpglass ").split()
        flags = set(re.findall(r"(?<![\w-])--[a-z][\w-]+", span)) - OTHERS - {"--help", "--version"}
        if first in screens:
            assert [flag for flag in flags if not takes(first, flag)] == [], span
        elif first.startswith("-"):
            for flag in flags:
                listed = any(re.search(rf"{flag}\b(?!-)", screen) for screen in screens.values())
                assert listed or any(takes(x, flag) for x in ("profile", "kernels", "stats")), span


def test_the_readme_leads_to_every_page():
    assert {str(page.relative_to(ROOT)) for page in PAGES[1:]} <= set(links(PAGES[0]))


def test_every_command_is_listed_and_its_help_fits_the_screen():
    assert help_screens().keys() <= anchors(REFERENCE / "options.md")
    lines = "".join(help_screens().values()).splitlines()
    assert [line for line in lines if len(line) > 100] == []


@pytest.mark.parametrize(
    ("kind", "page", "heading"),
    [("rule", "rules.md", "# Rules"), ("stall", "glossary.md", "## Stall reasons")],
)
def test_every_rule_and_stall_reason_has_its_row(kind, page, heading):
    entries = json.loads(warpglass("explain", "--format", "json").stdout)
    entries = [entry for entry in entries if entry["kind"] == kind]
    text = (REFERENCE / page).read_text().partition(heading)[2].partition("\n#")[0]
    assert (
        set(re.findall(r"^\| `([\w-]+)` \|", text, re.M)) == {x["term"] for x in entries} != set()
    )
    plain = text.replace("\\", "")
    assert [entry["term"] for entry in entries if entry["meaning"] not in plain] == []


def test_every_view_and_statistic_is_described():
    # views.md names every view by construction, so each must also have its row in report.md.
    described = set(code_spans(REFERENCE / "report.md") + code_spans(REFERENCE / "statistics.md"))
    schema = "".join(
        path.read_text() for path in (ROOT / "src/report/store/schema").glob("*.views.sql")
    )
    views = set(re.findall(r"^CREATE VIEW (\w+) ", schema, re.M))
    statistics = set(re.findall(r"^\w+", warpglass("stats", "--help-reports").stdout, re.M))
    assert "kernels" in views and "nvtx_sum" in statistics
    assert (views | statistics) - described == set()


def test_the_generated_pages_are_up_to_date():
    script = ROOT / "scripts" / "reference.py"
    subprocess.run([sys.executable, script, "--program", WARPGLASS, "--folder", "."], check=True)
    fresh = {page.name: page.read_text() for page in Path().glob("*.md")}
    committed = {page.name: page.read_text() for page in REFERENCE.glob("*.md")}
    generated = {name for name, text in committed.items() if text.startswith("<!-- Generated")}
    stale = [
        name for name in sorted({*fresh, *generated}) if fresh.get(name) != committed.get(name)
    ]
    assert fresh and not stale, f"{stale} are stale: run ./dev run python scripts/reference.py"
