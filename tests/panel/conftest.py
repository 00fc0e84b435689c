import pytest

from panel.screen import Panel, virtual_screen


@pytest.fixture(scope="session")
def display():
    with virtual_screen() as name:
        yield name


@pytest.fixture
def start(display, monkeypatch):
    """A function that starts the real panel. An error in one of Tk's callbacks fails the test."""
    monkeypatch.setenv("DISPLAY", display)
    panels = []

    def start(*arguments):
        panels.append(Panel(*arguments))
        return panels[-1]

    yield start
    assert [errors for panel in panels if (errors := panel.end())] == []
