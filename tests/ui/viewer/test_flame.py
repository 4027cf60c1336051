"""Flame graphs of Python stacks, some of them missing."""

from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import warpglass
from ui.viewer.serving import STEPS, Viewer, write_report

# Even steps launch `scale` from another line of the same function. The other kernel has no stack.
TWO_LINES = """
UPDATE stored.frames SET module = 'python', file = '/home/user/train.py';
INSERT INTO stored.frames (id, function, module, file, line)
  VALUES (3, 'train_step', 'python', '/home/user/train.py', 43);
INSERT INTO stored.stack_frames VALUES (2, 0, 3), (2, 1, 2);
UPDATE stored.api_calls SET stack_id = CASE WHEN id % 3 = 1 THEN 1 + id % 2 END;
UPDATE stored.range_labels SET name = 'a' || chr(65535) || chr(65534) WHERE id = 2;
"""
SCALE_NS = STEPS * 300_000


@pytest.fixture(scope="module")
def python_report(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("flame") / "steps.warpglass", then=TWO_LINES)


@pytest.fixture(scope="module")
def served(python_report):
    with Viewer(python_report) as viewer:
        yield viewer


def frames(viewer, word, **options):
    nodes = viewer.get("flame", kind="gpu", **options)["nodes"]
    return [(node["name"], node["depth"], node["total"]) for node in nodes if word in node["name"]]


def test_a_function_is_one_frame_unless_lines_are_asked_for(served):
    assert frames(served, "train_step") == [("train_step (train.py)", 2, SCALE_NS)]
    assert frames(served, "train_step", lines=1) == [
        (f"train_step (train.py:{line})", 2, SCALE_NS / 2) for line in (42, 43)
    ]


def test_an_inverted_graph_begins_with_the_innermost_frames(served):
    assert frames(served, "scale", inverted=1) == [("scale", 1, SCALE_NS)]
    assert frames(served, "main", inverted=1) == [("main (train.py)", 3, SCALE_NS)]


def test_an_inverted_graph_that_is_cut_has_the_widest_frames_of_the_whole(served):
    whole = served.get("flame", kind="gpu", inverted=1)["nodes"]
    totals = sorted((node["total"] for node in whole), reverse=True)
    for most in range(1, len(whole)):
        cut = served.get("flame", kind="gpu", inverted=1, frames=most)["nodes"]
        assert cut[1:] == [node for node in whole[1:] if node["total"] > totals[most]]


def test_the_same_ranges_in_another_order_are_another_path():
    def folded(name, then):
        report = write_report(Path(f"{name}.warpglass"), then=then)
        warpglass("export", report, "--type=folded", "--flame=gpu-nvtx", "-o", f"{name}.folded")
        lines = Path(f"{name}.folded").read_text().splitlines()
        return {path: int(ns) for path, ns in (line.rsplit(" ", 1) for line in lines)}

    plain = folded("plain", "")
    mixed = folded("mixed", "UPDATE stored.ranges SET label_id = 3 - label_id WHERE id <= 2")
    nested = next(path for path in plain if path.count(";") == 2)
    outer, inner, kernel = nested.split(";")
    assert mixed[f"{inner};{outer};{kernel}"] == plain[nested] - mixed[nested] > 0


def test_time_without_a_stack_is_one_frame_and_is_named(served):
    assert frames(served, "no stack") == [("[no stack]", 1, STEPS * 100_000 + 1)]
    assert served.get("flame", kind="gpu")["caveat"].startswith("25% of this time")


@pytest.mark.parametrize("kind", ["gpu", "gpu-nvtx"])
def test_an_idle_span_is_said_to_be_idle(served, kind):
    assert served.get("flame", kind=kind, start=0, end=1000)["hint"].startswith("No GPU work ran")


def test_characters_that_xml_forbids_leave_the_picture_well_formed(python_report):
    warpglass("export", python_report, "--flame=gpu-nvtx", "-o", "flame.svg")
    assert "a\ufffd\ufffd" in [node.text for node in ElementTree.parse(Path("flame.svg")).iter()]


def test_beyond_a_number_of_frames_the_narrowest_are_left_out(served):
    assert [name for name, _, _ in frames(served, "", frames=4)] == [
        "all",
        "main (train.py)",
        "train_step (train.py)",
        "scale",
    ]
