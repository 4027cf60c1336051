"""The manual's links, and that it names all that the product has and nothing else."""

import functools
import json
import re

import pytest
from harness import ROOT, warpglass
from manual.pages import PAGES, code_spans, help_screens, prose

DOCS = ROOT / "docs"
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
    assert {f"docs/{page.name}" for page in PAGES[1:]} <= set(links(PAGES[0]))


def test_every_command_is_listed_and_its_help_fits_the_screen():
    listed = {span.split()[0] for span in code_spans(DOCS / "commands.md")}
    assert help_screens().keys() <= listed
    lines = "".join(help_screens().values()).splitlines()
    assert [line for line in lines if len(line) > 100] == []


@pytest.mark.parametrize(("kind", "page"), [("rule", "rules.md"), ("stall", "stalls.md")])
def test_every_rule_and_stall_reason_has_its_row(kind, page):
    entries = json.loads(warpglass("explain", "--format", "json").stdout)
    entries = [entry for entry in entries if entry["kind"] == kind]
    text = (DOCS / page).read_text()
    assert (
        set(re.findall(r"^\| `([\w-]+)` \|", text, re.M)) == {x["term"] for x in entries} != set()
    )
    if kind == "stall":
        assert [entry["term"] for entry in entries if entry["meaning"] not in text] == []


def test_every_view_and_statistic_is_described():
    described = {word for page in PAGES for word in re.findall(r"\w+", page.read_text())}
    schema = "".join(
        path.read_text() for path in (ROOT / "src/report/store/schema").glob("*.views.sql")
    )
    views = set(re.findall(r"^CREATE VIEW (\w+) ", schema, re.M))
    statistics = set(re.findall(r"^\w+", warpglass("stats", "--help-reports").stdout, re.M))
    assert "kernels" in views and "nvtx_sum" in statistics
    assert (views | statistics) - described == set()
