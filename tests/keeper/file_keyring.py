"""Stands in for the system keyring, which a test machine lacks. It is shared between processes."""

import json
from pathlib import Path

from keyring.backend import KeyringBackend


class Keyring(KeyringBackend):
    priority = 1

    @property
    def file(self):
        return Path.home() / "keyring.json"

    def get_password(self, service, username):
        return json.loads(self.file.read_text()).get(username) if self.file.exists() else None

    def set_password(self, service, username, password):
        self.file.write_text(json.dumps({username: password}))

    def delete_password(self, service, username):
        self.file.unlink()
