"""A test runs twice: with the tool's name swapped for ours and `--flag value`, and through a link
of that name with `--flag=value`. The cases of a parametrized test take the two in turn."""

import pytest
from harness import WARPGLASS
from ui.compatibility.tools import Tool, link_named


def pytest_generate_tests(metafunc):
    if "form" in metafunc.fixturenames and not metafunc.definition.get_closest_marker(
        "parametrize"
    ):
        metafunc.parametrize("form", ["swapped", "linked"])


@pytest.fixture
def form(request):
    return ["swapped", "linked"][min(request.node.callspec.indices.values()) % 2]


def tool_fixture(name):
    @pytest.fixture
    def tool(form, tmp_path_factory):
        if form == "swapped":
            return Tool(WARPGLASS, spaced=True)
        return Tool(link_named(name, tmp_path_factory.mktemp("bin")), spaced=False)

    return tool


nsys = tool_fixture("nsys")
ncu = tool_fixture("ncu")
smi = tool_fixture("nvidia-smi")
