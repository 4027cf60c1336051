import pytest


@pytest.fixture(autouse=True)
def own_sessions(monkeypatch, tmp_path):
    monkeypatch.setenv("WARPGLASS_SESSIONS", str(tmp_path / "sessions"))
