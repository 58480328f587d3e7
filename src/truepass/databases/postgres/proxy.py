"""A PostgreSQL proxy that reports a job's commits and redirects it to a scratch copy.

It rewrites the database name in the startup message, and refuses any other database. It then
forwards requests one Sync at a time, asking `ClientSession` whether each batch will commit. On the
user's own server it refuses server-wide statements, foreign tables and dblink, so the job changes
nothing but the copy.
"""

import os
import re
import socket
import struct
from collections.abc import Iterator
from contextlib import closing, contextmanager
from threading import Event

import psycopg

from truepass.core.errors import TruepassError
from truepass.databases.address import Address
from truepass.databases.commits import sockets
from truepass.databases.commits.formatting import StatementFormatter
from truepass.databases.commits.monitor import CommitMonitor, Proxy
from truepass.databases.commits.sockets import Tls
from truepass.databases.commits.statements import Statement, as_literal
from truepass.databases.postgres.catalogue import Catalogue, read_routines
from truepass.databases.postgres.connection import open_connection
from truepass.databases.postgres.session import ClientSession

_CANCEL, _TLS, _GSS = 80877102, 80877103, 80877104
_TLS_HANDSHAKE = b"\x16"
_LONGEST_STARTUP = 10_000
_SYNC = b"S\0\0\0\4"
_SASL_MECHANISMS = b"\0\0\0\x0a"
_QUERY = re.compile(rb"(?:Q.{4}|P.{4}[^\0]*\0)[\s(]*(?:select|with)\b", re.I | re.S)
_DATABASE_BY_NAME = re.compile(
    rb"""(\b(?:(?:table|constraint|routine|trigger|sequence)_catalog|catalog_name|datname)"?\s*=)"""
    rb"\s*('[^']*'|\$\d+)",
    re.I,
)
# Identifies a server by its start time, since one server may have several addresses.
_WHICH_SERVER = "SELECT extract(epoch FROM pg_postmaster_start_time())"
_EXTERNAL_LINKS = """SELECT 'the foreign table ' || ftrelid::regclass::text FROM pg_foreign_table
                      UNION ALL SELECT 'dblink' FROM pg_extension WHERE extname = 'dblink'"""
_INSISTS_ON_TLS = (
    "the job insists on TLS to PostgreSQL, which hides its commits: have it take sslmode from the "
    "address that it is given, or use sslmode=prefer"
)


class PostgresProxy(Proxy):
    """Built once from the user's database and its first copy, `seed`. Serves any later copy."""

    def __init__(self, label: str, source: Address, seed: Address) -> None:
        self.label = label
        with open_connection(source) as connection:
            self.name = connection.info.dbname
            sources_server = connection.execute(_WHICH_SERVER).fetchall()
        with open_connection(seed) as connection:
            self.shares_server = connection.execute(_WHICH_SERVER).fetchall() == sources_server
            if self.shares_server and (link := connection.execute(_EXTERNAL_LINKS).fetchone()):
                raise TruepassError(
                    f"{source.shown} has {link[0]}, through which the job could change real data",
                    "name a server that cannot reach that data, with --scratch-db",
                )
            info = connection.info
            self.login = info.user, info.password
            self.server: sockets.Endpoint = (info.host, info.port)
            if info.host.startswith("/"):
                self.server = f"{info.host}/.s.PGSQL.{info.port}"
            self.tls = _tls_of(seed) if connection.pgconn.ssl_in_use else None
            self.routines = read_routines(connection)
        self.options: dict[str, str] = {}

    @contextmanager
    def serving(
        self, listener: socket.socket, copy: Address, monitor: CommitMonitor, is_private: bool
    ) -> Iterator[None]:
        name, catalogue = copy.parts["name"], Catalogue(copy, self.routines)

        def serve(job: socket.socket) -> None:
            _Connection(self, name, monitor, job, ClientSession(self.label, catalogue)).run()

        with closing(catalogue), sockets.serving(listener, serve):
            yield


def _tls_of(address: Address) -> Tls:
    """Checks the server as far as libpq would under the same `sslmode`."""
    defaults = psycopg.pq.Conninfo.get_defaults()
    settings = {each.keyword.decode(): each.val.decode() for each in defaults if each.val}
    written = psycopg.conninfo.conninfo_to_dict(address.url)
    settings |= {key: str(value) for key, value in written.items()}
    mode, authority = settings.get("sslmode", ""), settings.get("sslrootcert", "")
    if not authority and mode.startswith("verify"):
        authority = os.path.expanduser("~/.postgresql/root.crt")
    return Tls(
        checks_certificate=bool(authority),
        checks_host=mode == "verify-full" or authority == "system",
        authority=authority if os.path.isfile(authority) else None,
        certificate=settings.get("sslcert"),
        key=settings.get("sslkey"),
        password=settings.get("sslpassword"),
    )


class _Connection:
    def __init__(
        self,
        proxy: PostgresProxy,
        copy: str,
        monitor: CommitMonitor,
        client: socket.socket,
        session: ClientSession,
    ) -> None:
        self._proxy, self._copy, self._monitor, self._client = proxy, copy, monitor, client
        self._session = session
        self._answered = Event()
        self._answered.set()
        self._stop_at_answer = self._ended = False

    def run(self) -> None:
        startup = self._startup()
        if int.from_bytes(startup[:4]) != _CANCEL:
            startup = self._redirected(startup)
        with self._connect() as self._server:
            self._server.sendall((len(startup) + 4).to_bytes(4) + startup)
            sockets.both_ways(self._client, self._server, self.requests, self.replies)

    def _refuse(self, reason: str) -> ConnectionError:
        self._monitor.record_refusal(reason)
        fields = f"SFATAL\0VFATAL\0C42501\0Mtruepass: {reason}\0\0".encode()
        self._client.sendall(_message(b"E", fields))
        return ConnectionRefusedError(reason)

    def _startup(self) -> bytes:
        asked_for_tls = False
        while True:
            try:
                head = sockets.receive(self._client, 4)
            except OSError:
                if asked_for_tls:
                    # A pool that is still connecting when its job ends looks the same.
                    self._monitor.record_refusal(_INSISTS_ON_TLS, is_fatal=False)
                raise
            if head.startswith(_TLS_HANDSHAKE):
                raise self._refuse(_INSISTS_ON_TLS)
            if not 8 <= int.from_bytes(head) <= _LONGEST_STARTUP:
                raise self._refuse("the job sent PostgreSQL an invalid startup message")
            body = sockets.receive(self._client, int.from_bytes(head) - 4)
            if int.from_bytes(body[:4]) not in (_TLS, _GSS):
                return body
            asked_for_tls = True
            self._client.sendall(b"N")

    def _redirected(self, startup: bytes) -> bytes:
        words = startup[4:].split(b"\0")[:-2]
        options = dict(zip(words[::2], words[1::2], strict=False))
        asked = (options.get(b"database") or options.get(b"user", b"")).decode(errors="replace")
        if asked not in (self._proxy.name, self._copy):
            raise self._refuse(f"the job asked for the database `{asked}`, not in --db")
        options[b"database"] = self._copy.encode()
        return startup[:4] + b"".join(b"%s\0%s\0" % pair for pair in options.items()) + b"\0"

    def _connect(self) -> socket.socket:
        server = sockets.connect(self._proxy.server)
        if self._proxy.tls is None:
            return server
        with server:
            server.sendall(struct.pack(">II", 8, _TLS))
            if sockets.receive(server, 1) != b"S":
                raise ConnectionRefusedError
            return self._proxy.tls.wrap(server, self._proxy.server[0])

    def requests(self) -> None:
        """One Sync at a time, so that each commit can be held on its own."""
        batch: list[bytes] = []
        for messages in _messages(self._client):
            for message in messages:
                kind = message[:1]
                if not batch and kind in b"PBDECQSHF" and not self._answered.is_set():
                    self._await_answer()
                batch.append(self._for_the_copy(message))
                try:
                    self._session.request(kind, message[5:])
                except (ValueError, struct.error):
                    raise self._refuse("the job sent a bad message") from None
                except LookupError as error:
                    raise self._refuse(str(error)) from None
                # The server owes no reply to these until one of the others comes.
                if kind not in b"PBDEC" or len(batch) > 1000:
                    self._send(b"".join(batch), is_answered=kind in b"QSF")
                    batch.clear()

    def replies(self) -> None:
        try:
            for messages in _messages(self._server):
                self._pass_on(messages)
        finally:
            self._ended = True
            self._answered.set()

    def _for_the_copy(self, message: bytes) -> bytes:
        """A query of the catalogue for the job's own database must find the copy."""
        if not _QUERY.match(message):
            return message
        name, copy = (as_literal(each).encode() for each in (self._proxy.name, self._copy))

        def either(found: re.Match[bytes]) -> bytes:
            asked = found[2] + b"::text"
            return b"%s CASE %s WHEN %s THEN %s ELSE %s END" % (found[1], asked, name, copy, asked)

        return _message(message[:1], _DATABASE_BY_NAME.sub(either, message[5:]))

    def _await_answer(self) -> None:
        # Polls, because a thread that is not reading cannot notice that the client has died.
        while not self._answered.wait(0.2):
            if self._monitor.job_ended.is_set():
                raise ConnectionResetError

    def _send(self, data: bytes, *, is_answered: bool) -> None:
        if (text := self._session.server_wide) and self._proxy.shares_server:
            reason = f"`{StatementFormatter()(Statement(text))}` reaches beyond the scratch copy"
            raise self._refuse(f"{reason}, so it needs --scratch-db on another server")
        commit = self._session.take()
        if commit and self._monitor.before_commit(commit):
            self._stop_at_answer = True
            data, is_answered = data if is_answered else data + _SYNC, True
        if is_answered and not self._ended:
            self._answered.clear()
        self._server.sendall(data)

    def _pass_on(self, messages: list[bytes]) -> None:
        last = messages[-1]
        if last[:1] == b"R" and last[5:9] == _SASL_MECHANISMS:
            # Channel binding would tie the login to our TLS session, which the job is not in.
            messages[-1] = _message(b"R", last[5:].replace(b"SCRAM-SHA-256-PLUS\0", b""))
        turns = [message for message in messages if message[0] in b"ZG"]
        if turns and turns[-1][:1] == b"Z":
            if self._stop_at_answer:
                self._monitor.halt()
            self._session.ready(turns[-1][5:6])
        if turns:
            self._answered.set()
        # A COPY that is to be stopped afterwards must still be asked for its rows.
        if turns or not self._stop_at_answer:
            self._client.sendall(b"".join(messages))


def _messages(connection: socket.socket) -> Iterator[list[bytes]]:
    """Yields the complete messages that each read brings."""
    data = b""
    while chunk := connection.recv(sockets.CHUNK):
        data += chunk
        messages, start = [], 0
        while start + 5 <= len(data):
            end = start + 1 + max(int.from_bytes(data[start + 1 : start + 5]), 4)
            if end > len(data):
                data += sockets.receive(connection, end - len(data))
            messages.append(data[start:end])
            start = end
        data = data[start:]
        if messages:
            yield messages


def _message(kind: bytes, body: bytes) -> bytes:
    return kind + (len(body) + 4).to_bytes(4) + body
