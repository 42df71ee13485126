import pytest


@pytest.fixture(autouse=True)
def _clang(monkeypatch):
    monkeypatch.setenv("GPUWIDGET_COMPILER", "clang")
