"""The system's Firefox, driven over WebDriver BiDi. Playwright drives only a patched build of its own."""

import json
import re
import subprocess
import time
from contextlib import contextmanager

from websockets.sync.client import connect


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._ask("session.new", capabilities={})
        self._context = self._ask("browsingContext.create", type="tab")["result"]["context"]

    def go(self, address):
        self._ask("browsingContext.navigate", context=self._context, url=address, wait="complete")

    def text(self):
        """Empty while a page is being replaced."""
        target = {"context": self._context}
        answer = self._ask(
            "script.evaluate", expression="document.body.textContent", target=target, awaitPromise=False
        )
        return answer.get("result", {}).get("result", {}).get("value", "")

    def wait_for(self, words):
        deadline = time.monotonic() + 30
        while words not in (text := self.text()):
            assert time.monotonic() < deadline, text
            time.sleep(0.1)
        return text

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while "id" not in (answer := json.loads(self._socket.recv(60))):
            pass
        return answer


@contextmanager
def firefox(program, profile):
    command = [program, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{address}/session", proxy=None) as socket:
                yield Tab(socket)
        finally:
            process.terminate()
