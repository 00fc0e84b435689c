"""Run a program in a network namespace that has only loopback, and note its system calls and its children's.

Native code could reach for the network unseen by Python, and a failed attempt leaves no other sign.
"""

import os
import re
import shutil
import socket
import struct
import subprocess
import sys
from pathlib import Path

_WAYS_IN = (["--map-current-user", "--keep-caps"], [])
_CALLS = "socket,bind,connect,sendto,sendmsg,sendmmsg,?open,openat,?mkdir,mkdirat,execve"
_INTERNET_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\)[^"]*"([^"]*)"')
_RESOLVER = re.compile(r"/etc/resolv\.conf|/etc/hosts\b|/run/systemd/resolve|avahi")
_UNREADABLE = re.compile(r"(connect|bind|sendmm?sg)\(\d+, 0x|sendto\(.*, 0x\w+, \d+(\)| <)")


def command():
    """Return the words that start a watched program, or None where this machine cannot."""
    if sys.platform != "linux" or not all(map(shutil.which, ("unshare", "strace"))):
        return None
    for way in _WAYS_IN:
        words = [shutil.which("unshare"), "--net", *way, sys.executable, __file__, shutil.which("strace")]
        words += ["-f", "-qq", "--seccomp-bpf", "-e", "signal=none", "-e", f"trace={_CALLS}"]
        if not subprocess.run([*words, "/bin/true"], capture_output=True, check=False).returncode:
            return words
    return None


def reaching_out(calls, own_ports=()):
    """Return the calls that look up a name, or name any address but a port of our own on 127.0.0.1."""

    def reaches_out(call):
        return (
            _RESOLVER.search(call)
            or _UNREADABLE.search(call)
            or any(
                host != "127.0.0.1" or not ("bind(" in call or int(port) in own_ports)
                for port, host in _INTERNET_ADDRESS.findall(call)
            )
        )

    return [call for call in calls if reaches_out(call)]


def _raise_loopback():
    import fcntl

    set_flags, up = 0x8914, 1
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, set_flags, struct.pack("16sH22x", b"lo", up))


if __name__ == "__main__":
    _raise_loopback()
    # Some kernels give each namespace tunnel devices, which are down and have no route.
    assert Path("/proc/net/route").read_text().splitlines()[1:] == []
    os.execv(sys.argv[1], sys.argv[1:])
