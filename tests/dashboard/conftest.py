"""The real command in a process of its own, and real headless Chromium."""

import os
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

from outside import program


@pytest.fixture(scope="session")
def start(executable):
    """Run a command that serves, and yield its process and the address that it prints."""

    @contextmanager
    def run(*arguments, browser=False, **environment):
        command = [executable, *map(str, arguments), *([] if browser else ["--no-browser"])]
        environment = {**os.environ, **environment}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
            try:
                yield process, process.stdout.readline().strip()
            finally:
                process.terminate()

    return run


@pytest.fixture
def served(start, unlocked):
    """The address of a dashboard on the empty, unlocked vault."""
    with start("dashboard") as (_, address):
        yield address


# Playwright runs an event loop, which must be gone before other modules start theirs.
@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Open an address in a new profile. A console error or an outside request fails the test."""
    faults, requests, origins = [], [], []

    def open_at(address):
        origins.append(address.partition("?")[0])
        page = browser.new_page(base_url=origins[-1])
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", faults.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(address)
        return page

    yield open_at
    seen = list(faults)
    for context in browser.contexts:
        context.close()
    assert seen == []
    assert [url for url in requests if not url.startswith(tuple(origins))] == []
