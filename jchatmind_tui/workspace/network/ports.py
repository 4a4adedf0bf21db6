"""Finding the TCP ports on which some processes listen."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

import psutil

_LISTENING = "0A"


def listening_ports(processes: Sequence[psutil.Process]) -> set[int]:
    """The ports of these processes, whichever network each is in."""
    ports = set()
    if not psutil.LINUX:
        for process in processes:
            with contextlib.suppress(psutil.Error):
                ports |= {one.laddr.port for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN}
        return ports
    # psutil looks only at the sockets of our own network.
    by_network: dict[str, dict[str, int]] = {}
    for process in processes:
        with contextlib.suppress(OSError):
            network = os.readlink(f"/proc/{process.pid}/ns/net")
            if network not in by_network:
                by_network[network] = _listening_sockets(process.pid)
            for entry in list(os.scandir(f"/proc/{process.pid}/fd")):
                with contextlib.suppress(OSError, KeyError):
                    ports.add(by_network[network][os.readlink(entry.path)])
    return ports


def users_ports() -> set[int]:
    """The ports on which anything listens in the user's own network, on Linux."""
    return set(_listening_sockets(os.getpid()).values())


def _listening_sockets(process_id: int) -> dict[str, int]:
    """The port of each listening socket in a process's network, by the name that a link to that socket has."""
    sockets = {}
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            for line in Path(f"/proc/{process_id}/net/{table}").read_text().splitlines()[1:]:
                _, address, _, state, _, _, _, _, _, inode, *_ = line.split()
                if state == _LISTENING:
                    sockets[f"socket:[{inode}]"] = int(address.rpartition(":")[2], 16)
    return sockets
