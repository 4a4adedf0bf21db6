"""Letting sandboxed commands out to the network, one allowed host or port at a time."""

import asyncio
import contextlib
import dataclasses
import socket
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from jchatmind_tui.agent.calls.approval import ApprovalGate, DeniedError
from jchatmind_tui.agent.calls.policy import DENIED
from jchatmind_tui.config.proxies import is_loopback
from jchatmind_tui.core.events import ConnectionTried
from jchatmind_tui.core.messages import ToolCall
from jchatmind_tui.core.proposals import Connection
from jchatmind_tui.core.rules import NET, PORT, covers_connection, normal_host, rules_for, values_of
from jchatmind_tui.workspace.network import proxy
from jchatmind_tui.workspace.network.proxy import Destination, RefusedConnectionError, Route
from jchatmind_tui.workspace.network.streams import Listener, NewSocket, Streams, connect_to_loopback, join
from jchatmind_tui.workspace.shell.sandbox import Access
from jchatmind_tui.workspace.shell.variables import through_proxy

if TYPE_CHECKING:
    from jchatmind_tui.workspace.network.dialing import Address

_MAX_NOTES = 5


class ConnectionGate:
    """Decides on the connections of one command or fetch, and makes and records each. Answers hold until it ends."""

    def __init__(
        self,
        gate: ApprovalGate,
        call: ToolCall,
        command: str,
        job_ports: Callable[[], set[int]],
        *,
        may_ask: bool = True,
    ) -> None:
        """`job_ports` gives the ports of the jobs that run in the user's own network. Those need no approval.

        Without `may_ask`, a connection that no rule allows is refused.
        """
        self._may_ask = may_ask
        self._gate = gate
        self._call = call
        self._command = command
        self._job_ports = job_ports
        self._refusals: dict[str, str] = {}
        """For each rule that a connection needed, why it was refused. Empty if it was approved."""
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._notes: dict[str, str] = {}

    @property
    def allowed_ports(self) -> set[int]:
        """The user's own ports that the command may reach unasked."""
        return {*map(int, values_of(self._gate.policy.permissions.allowed, PORT)), *self._job_ports()}

    def take_notes(self) -> list[str]:
        """What the model has not yet been told of connections that were refused or failed."""
        notes = list(self._notes.values())[:_MAX_NOTES]
        self._notes.clear()
        return notes

    async def open_route(self, destination: Destination, url: str = "") -> Route:
        """Connect, once that is approved. A fetch gives its `url`. Raises `RefusedConnectionError` or `OSError`."""
        event = ConnectionTried(self._call.id, destination.host, destination.port, "connected")
        try:
            route = await self._connect(destination, url)
        except (RefusedConnectionError, OSError) as error:
            is_refused = isinstance(error, RefusedConnectionError)
            what = "The sandbox refused a connection to" if is_refused else "Could not connect to"
            self._notes[destination.authority] = f"[{what} {destination.authority}. {error}]"
            self._gate.log.record(replace(event, outcome="refused" if is_refused else "failed", reason=str(error)))
            raise
        self._gate.log.record(event)
        return route

    async def _connect(self, destination: Destination, url: str) -> Route:
        from jchatmind_tui.workspace.network import dialing

        host, port, _ = destination
        connection = Connection(host, port, url or self._command, is_fetch=bool(url))
        if is_loopback(f"//{destination.authority}"):
            self._check_loopback(connection)
            await self._admit(replace(connection, host=""))
            return Route(await connect_to_loopback(socket.socket, port))
        check = partial(self._check_address, connection=connection)
        if address := dialing.address_of(host):
            check(address)
        # Before the name is resolved, since a query could carry data out.
        await self._admit(connection)
        return await dialing.dial(destination, check)

    async def _admit(self, connection: Connection) -> None:
        [rule] = rules_for(connection)
        is_to_a_job = not connection.host and connection.port in self._job_ports()
        if is_to_a_job and not self._gate.policy.rule_against(connection):
            return
        if not self._may_ask and (await self._gate.decide(connection)).verdict != "allow":
            raise RefusedConnectionError(f"A check of a proposal asks nothing. It needs the rule {rule}")
        async with self._locks[rule]:
            if rule not in self._refusals:
                try:
                    await self._gate.admit(connection, [self._call])
                    self._refusals[rule] = ""
                except DeniedError as error:
                    unattended = f"Nobody is here to approve it. The user can allow it with --allow {rule}"
                    self._refusals[rule] = unattended if error.is_unattended else error.output.text
        if self._refusals[rule]:
            raise RefusedConnectionError(self._refusals[rule])

    def _check_loopback(self, connection: Connection) -> None:
        """Refuse a fetch from loopback if a `net:` deny rule names it, by any of its names. `net:*` names none."""
        if not connection.is_fetch:
            return
        for pattern in values_of(self._gate.policy.permissions.denied, NET):
            host = normal_host(pattern)
            is_subdomain = host.endswith(".localhost")
            names_loopback = is_loopback(f"//{Destination(host, connection.port).authority}")
            if names_loopback and (not is_subdomain or covers_connection(NET + pattern, connection)):
                raise RefusedConnectionError(DENIED.format(NET + pattern))

    def _check_address(self, address: "Address", connection: Connection) -> None:
        """Refuse an address that a deny rule covers, or that is this machine's or link-local and was not granted."""
        from jchatmind_tui.workspace.network.dialing import is_link_local, is_this_machine

        policy = self._gate.policy
        port = connection.port
        if address.is_loopback or address.is_unspecified:
            self._check_loopback(connection)
        is_own = is_this_machine(address)
        rule = policy.rule_against(Connection(str(address), port))
        if is_own and not rule:
            rule = policy.rule_against(Connection("", port))
        if rule:
            raise RefusedConnectionError(f"It leads to {address}, which the user's deny rule `{rule}` covers.")
        if str(address) in map(normal_host, values_of(policy.permissions.allowed, NET)):
            return
        if is_own and port not in self.allowed_ports:
            raise RefusedConnectionError(f"It leads to {address}, the user's own machine, which needs {PORT}{port}.")
        if not is_own and is_link_local(address):
            raise RefusedConnectionError(f"It leads to the link-local address {address}, which needs {NET}{address}.")


class SandboxNetwork:
    """The listeners inside the sandbox's network: a proxy for each command, and the user's ports for all of them."""

    def __init__(self) -> None:
        self._gates: list[ConnectionGate] = []
        self._forwarded: dict[int, Listener] = {}

    @contextlib.contextmanager
    def serving(
        self, access: Access, new_socket: NewSocket | None, gate: ConnectionGate, ports: set[int]
    ) -> Iterator[Access]:
        """Serve one command while the block runs. Yields its access, with a proxy if it needs one and can have one.

        `ports` of the user's lead to `gate` too.
        """
        if access.has_network or not new_socket:
            yield access
            return
        serve = partial(proxy.serve, open_route=gate.open_route)
        with contextlib.closing(Listener(new_socket, 0, serve)) as listener:
            self._gates.append(gate)
            try:
                self._forward(new_socket, ports)
                yield dataclasses.replace(access, environment=through_proxy(access.environment, listener.port))
            finally:
                self._gates.remove(gate)
                if not self._gates:
                    self._forward(new_socket, set())

    def _forward(self, new_socket: NewSocket, ports: set[int]) -> None:
        """Listen on those of these ports that the user's machine serves. A job may take any other."""
        if ports:
            from jchatmind_tui.workspace.network.ports import users_ports

            ports = ports & users_ports()
        for port in self._forwarded.keys() - ports:
            self._forwarded.pop(port).close()
        for port in ports - self._forwarded.keys():
            with contextlib.suppress(OSError):
                self._forwarded[port] = Listener(new_socket, port, partial(self._serve_port, port))

    async def _serve_port(self, port: int, client: Streams) -> None:
        # The commands share this listener, so its connections are counted as the latest one's.
        with contextlib.suppress(RefusedConnectionError):
            route = await self._gates[-1].open_route(Destination("localhost", port))
            await join(client, route.streams)
