"""Two machines whose folders a real carrier keeps alike. Run as a program, where there is only loopback."""

import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from xml.etree import ElementTree

from compartment import KdfProfile, Vault

PASSPHRASE = "a passphrase for both"
SIDES = ("desktop", "laptop")


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def rclone(_stack):
    # It refuses an empty folder.
    Path(SIDES[0], "notes.txt").write_text("Not ours.")
    run("rclone", "bisync", *SIDES, "--resync")
    return lambda: run("rclone", "bisync", *SIDES, "--force")


def git(_stack):
    run("git", "init", "-qb", "main", "--bare", "origin")
    for side in SIDES:
        run("git", "clone", "-q", "origin", side)

    def carry():
        for side in (*SIDES, SIDES[0]):
            here = ["git", "-C", side, "-c", "user.name=Dana", "-c", "user.email=dana@example.com"]
            run(*here, "add", "-A")
            run(*here, "commit", "-qm", "Sync", "--allow-empty")
            if run(*here, "ls-remote"):
                run(*here, "pull", "-q", "--no-rebase", "--allow-unrelated-histories", "origin", "main")
            run(*here, "push", "-q", "origin", "HEAD:main")

    return carry


def syncthing(stack):
    homes = [f"{side}-syncthing" for side in SIDES]
    for home in homes:
        run("syncthing", "generate", "--home", home, "--no-default-folder", "--skip-port-probing")
    ids = [ElementTree.parse(f"{home}/config.xml").find("device").get("id") for home in homes]
    switches = (
        "globalAnnounceEnabled",
        "localAnnounceEnabled",
        "relaysEnabled",
        "natEnabled",
        "crashReportingEnabled",
    )
    for number, (side, home) in enumerate(zip(SIDES, homes, strict=True)):
        devices = [
            f'<device id="{id}"><address>tcp://127.0.0.1:{22000 + n}</address></device>'
            for n, id in enumerate(ids)
        ]
        Path(home, "config.xml").write_text(
            '<configuration version="36">'
            f'<folder id="memory" path="{Path(side).resolve()}" rescanIntervalS="1">'
            f'{"".join(devices)}</folder>{"".join(devices)}<gui enabled="false"/><options>'
            f"<listenAddress>tcp://127.0.0.1:{22000 + number}</listenAddress>"
            "<reconnectionIntervalS>5</reconnectionIntervalS>"
            "<urAccepted>-1</urAccepted><autoUpgradeIntervalH>0</autoUpgradeIntervalH>"
            f"{''.join(f'<{it}>false</{it}>' for it in switches)}</options></configuration>"
        )
        command = ["syncthing", "serve", "--home", home, "--no-browser", "--no-restart"]
        stack.callback(stack.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL)).terminate)

    def carry():
        deadline = time.monotonic() + 90
        while files(SIDES[0]) != files(SIDES[1]):
            assert time.monotonic() < deadline, "Syncthing did not finish."
            time.sleep(0.2)

    return carry


def files(side):
    return {file.name for file in Path(side).glob("*.cms")}


def main(name):
    with ExitStack() as stack:
        for side in SIDES:
            Path(side).mkdir()
        carry = globals()[name](stack)
        desktop = stack.enter_context(Vault.create("desktop.vault", PASSPHRASE, kdf=KdfProfile.INSECURE))
        secret = desktop.store("The spare key is under the heron.").memory
        desktop.sync(SIDES[0])
        first = files(SIDES[0])
        carry()
        laptop = stack.enter_context(Vault.join(SIDES[1], "laptop.vault", PASSPHRASE))
        laptop.forget(secret.id, shred=True)
        laptop.store("The ferry leaves at noon.")
        desktop.store("Rent is due on the first.")
        for vault in (desktop, laptop) * 3:
            vault.sync()
            carry()
        for vault in (desktop, laptop):
            print(sorted(memory.text for memory in vault.list()), vault.verify().ok)
        print(bool(first & (files(SIDES[0]) | files(SIDES[1]))))


if __name__ == "__main__":
    main(sys.argv[1])
