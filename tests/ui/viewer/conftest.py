import pytest
from ui.viewer.serving import Viewer, write_report


@pytest.fixture(scope="session")
def report(tmp_path_factory):
    return write_report(tmp_path_factory.mktemp("viewer") / "steps.warpglass")


@pytest.fixture(scope="session")
def viewer(report):
    with Viewer(report) as running:
        yield running
