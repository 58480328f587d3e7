"""Forwards one client's commands to a scratch copy, a statement at a time."""

import re
import socket
import struct
from dataclasses import dataclass, field
from threading import Lock
from typing import Any

import pymysql
from pymysql.constants import CLIENT, COMMAND, SERVER_STATUS

from truepass.databases.address import Address
from truepass.databases.commits import sockets
from truepass.databases.commits.formatting import StatementFormatter
from truepass.databases.commits.monitor import CommitMonitor
from truepass.databases.commits.statements import Statement, split, words_of
from truepass.databases.mysql import catalogue, dialect, protocol, session
from truepass.databases.mysql.connection import Connection, backticked, execute, open_connection
from truepass.databases.mysql.names import CATALOGUES, Renamer, cannot_be_checked, is_server_wide
from truepass.databases.mysql.protocol import ERROR, OK, Parameters, Wire
from truepass.databases.mysql.session import ClientSession, Schema

_RESET_CONNECTION = 0x1F
_ONE_REPLY = (COMMAND.COM_PING, COMMAND.COM_STATISTICS, COMMAND.COM_STMT_RESET)
_CURSOR = SERVER_STATUS.SERVER_STATUS_CURSOR_EXISTS
_MORE = SERVER_STATUS.SERVER_MORE_RESULTS_EXISTS


class _RefusedError(Exception):
    """The command would reach beyond the copy."""


@dataclass
class Copy:
    """What the connections of one run share."""

    label: str
    address: Address
    rename: Renamer
    shares_server: bool
    """Whether the real database is on the copy's server."""
    sessions: dict[int, tuple[int, socket.socket]] = field(default_factory=dict)
    """The server's number and our socket for each, by the number that its client was told."""
    _schema: Schema | None = None
    _lock: Lock = field(default_factory=Lock)

    def schema(self) -> Schema:
        with self._lock:
            if self._schema is None:
                with open_connection(self.address) as connection:
                    bodies = catalogue.routine_bodies(connection)
                    views = catalogue.view_bodies(connection)
                    tables = catalogue.without_transactions(connection)
                    # Not `bodies`, in which the server has dropped the escapes of strings.
                    procedures = catalogue.definitions(connection, "PROCEDURE")
                    written = {one.name.lower(): one.statement for one in procedures}
                writing = catalogue.with_callers(views | bodies, catalogue.WRITES.search)
                unchecked = catalogue.with_callers(written, cannot_be_checked)
                self._schema = Schema(bodies, writing, writing & views.keys(), tables, unchecked)
            return self._schema

    def forget_schema(self) -> None:
        with self._lock:
            self._schema = None

    def close(self) -> None:
        """Wakes the threads that wait for a reply."""
        sockets.hang_up(*(server for _, server in list(self.sessions.values())))


class Relay:
    def __init__(
        self,
        copy: Copy,
        monitor: CommitMonitor,
        client: Wire,
        server: "Connection[Any]",
        number: int,
    ) -> None:
        driver: Any = server
        self._copy, self._monitor, self._client, self._connection = copy, monitor, client, server
        # The driver has logged in, with TLS if need be, and offers no other way to its socket.
        self._server = Wire(driver._sock)
        copy.sessions[number] = driver.thread_id(), driver._sock
        self._session = ClientSession(copy.label, copy.schema, driver.server_status)
        self._takes_scripts = bool(driver.client_flag & CLIENT.MULTI_STATEMENTS)
        self._prepared: dict[bytes, tuple[str, Parameters]] = {}
        self._named: dict[str, Statement] = {}
        self._names = protocol.counted(copy.rename.name), protocol.counted(copy.rename.copy)

    def run(self) -> None:
        while (command := self._client.read())[:1] not in (b"", bytes([COMMAND.COM_QUIT])):
            try:
                self._handle(command)
            except _RefusedError as error:
                self._monitor.record_refusal(str(error))
                self._client.write(protocol.error(str(error)))
            self._client.flush()

    def _handle(self, command: bytes) -> None:
        kind, text = command[0], command[1:].decode(errors="surrogateescape")
        if kind == COMMAND.COM_QUERY:
            self._query(text)
        elif kind == COMMAND.COM_INIT_DB:
            self._query(f"USE {backticked(text)}")
        elif kind == COMMAND.COM_STMT_PREPARE:
            self._prepare(text)
        elif kind == COMMAND.COM_STMT_EXECUTE:
            text, parameters = self._prepared.get(command[1:5], ("", Parameters(0)))
            statement = Statement(text, parameters.literals(command))
            is_of_catalogue = "information_schema" in text.lower()
            self._execute(command.replace(*self._names) if is_of_catalogue else command, statement)
        elif kind in (_RESET_CONNECTION, COMMAND.COM_CHANGE_USER):
            self._session.reset(self._session.status)
            self._execute(bytes([_RESET_CONNECTION]), Statement(""))
        else:
            self._pass_on(command)

    def _pass_on(self, command: bytes) -> None:
        """A command that runs no statement."""
        kind = command[0]
        if kind in (COMMAND.COM_STMT_CLOSE, COMMAND.COM_STMT_SEND_LONG_DATA):
            self._send(command)
            if kind == COMMAND.COM_STMT_CLOSE:
                self._prepared.pop(command[1:5], None)
            elif prepared := self._prepared.get(command[1:5]):
                prepared[1].sent_apart |= {int.from_bytes(command[5:7], "little")}
        elif kind in (COMMAND.COM_STMT_FETCH, COMMAND.COM_FIELD_LIST):
            self._send(command)
            self._forward_list()
        elif kind in (*_ONE_REPLY, COMMAND.COM_SET_OPTION):
            if kind == COMMAND.COM_SET_OPTION:
                self._takes_scripts = command[1:2] == b"\0"
            self._send(command)
            self._client.write(self._server.read())
        else:
            raise _RefusedError(f"the job sent MySQL the command {kind}, which is server-wide")

    def _query(self, script: str) -> None:
        """Sends each statement on its own, so that the job can be killed between them."""
        pieces = list(dialect.split(script, self._has_escapes)) if self._takes_scripts else [script]
        for number, piece in enumerate(pieces, 1):
            text, statement = self._checked(piece)
            command = bytes([COMMAND.COM_QUERY]) + text.encode(errors="surrogateescape")
            if not self._execute(command, statement, has_more=number < len(pieces)):
                return

    def _prepare(self, written: str) -> None:
        text, statement = self._checked(written)
        self._send(bytes([COMMAND.COM_STMT_PREPARE]) + text.encode(errors="surrogateescape"))
        self._client.write(reply := self._server.read())
        if reply[:1] == OK:
            columns, parameters = struct.unpack_from("<HH", reply, 5)
            self._prepared[reply[1:5]] = statement.text, Parameters(parameters)
            for _ in filter(None, (parameters, columns)):
                self._forward_list()

    @property
    def _has_escapes(self) -> bool:
        return not self._session.status & SERVER_STATUS.SERVER_STATUS_NO_BACKSLASH_ESCAPES

    def _checked(self, written: str) -> tuple[str, Statement]:
        """The text to send, and the statement that it runs. Raises _RefusedError."""
        readable = written.encode(errors="surrogateescape").decode(errors="replace")
        statement = Statement(dialect.standard(readable, self._has_escapes))
        match words := words_of(statement.text):
            case ["prepare", name, "from", *_]:
                text, self._named[name] = self._dynamic(written, 3)
                return text, Statement("")
            case ["execute", "immediate", *_]:
                return self._dynamic(written, 2)
            case ["execute", name, *_]:
                statement = self._named.get(name, statement)
            case ["kill", *_]:
                return re.sub(r"\S+\s*$", self._own_session, written), statement
        text, others = self._copy.rename(written, self._has_escapes)
        is_read = words[:1] != ["use"] and not session.may_write(statement)
        for other in others - (CATALOGUES if is_read else {"information_schema"}):
            raise _RefusedError(f"the job asked for the database `{other}`, not in --db")
        if any(is_server_wide(" ".join(words_of(each))) for each in split(statement.text)):
            raise _RefusedError(f"`{StatementFormatter()(statement)}` reaches beyond the copy")
        if self._copy.shares_server and self._runs_unchecked_code(readable):
            raise _RefusedError(
                f"`{StatementFormatter()(statement)}` has SQL that is built on the server or is "
                "server-wide, and could change real data: it needs --scratch-db on another server"
            )
        return text, statement

    def _runs_unchecked_code(self, text: str) -> bool:
        if not re.search(r"(?i)call|prepare|immediate|begin", text):
            return False
        words = list(map(dialect.word_of, dialect.tokens_of(text, self._has_escapes)))
        calls = "call" in words and not self._copy.schema().unchecked_routines.isdisjoint(words)
        return calls or cannot_be_checked(text)

    def _dynamic(self, written: str, start: int) -> tuple[str, Statement]:
        """Checks the statement that an expression gives, and puts it in the expression's place."""
        tokens = [t for t in dialect.tokens_of(written, self._has_escapes) if t[0] != ";"]
        using = (at for at, token in enumerate(tokens) if token[0].lower() == "using")
        end = next(using, len(tokens))
        left, right = tokens[min(start, end - 1)].start(), tokens[end - 1].end()
        try:
            [(digits,)] = execute(self._connection, f"SELECT HEX({written[left:right]})")
        except (pymysql.Error, ValueError):
            digits = ""
        text, statement = self._checked(
            bytes.fromhex(digits or "").decode(errors="surrogateescape")
        )
        return written[:left] + dialect.literal(text, self._has_escapes) + written[
            right:
        ], statement

    def _own_session(self, named: re.Match[str]) -> str:
        for told, (real, _) in list(self._copy.sessions.items()):
            if named[0].strip("; \t\r\n") in (str(told), str(real)):
                return str(real)
        raise _RefusedError("the job tried to KILL a session that is not its own")

    def _execute(self, command: bytes, statement: Statement, has_more: bool = False) -> bool:
        """Runs one statement, and returns whether it succeeded."""
        commit = self._session.commit_of(statement)
        stops = commit is not None and self._monitor.before_commit(commit)
        self._send(command)
        status, error, results = _MORE, None, 0
        while status & _MORE:
            last = self._forward_result(is_withheld=stops)
            if last[:1] == ERROR:
                status, error = self._session.status & ~_MORE, int.from_bytes(last[1:3], "little")
            else:
                status, results = protocol.status_of(last), results + (last[:1] == OK)
                last = protocol.with_status(last, status | _MORE * has_more)
            if not stops:
                self._client.write(last)
        if commit and results > 1:
            commit.hides_commits = True
        if session.defines(statement):
            self._copy.forget_schema()
        unforeseen = self._session.answered(status, error)
        if stops or (unforeseen and self._monitor.before_commit(unforeseen)):
            self._monitor.halt()
        return error is None

    def _forward_result(self, *, is_withheld: bool) -> bytes:
        """Forwards all of a result but its last packet, which it returns."""
        last = self._server.read()
        if last[:1] == protocol.LOCAL_FILE:
            self._client.send(last)
            while content := self._client.read():
                self._server.write(content)
            self._server.send(b"")
            return self._server.read()
        # Its columns, and then its rows, unless the client will fetch those from a cursor.
        for _ in range(2 * (last[:1] not in (OK, ERROR))):
            while True:
                if not is_withheld:
                    self._client.write(last.replace(self._names[1], self._names[0]))
                if protocol.is_last(last := self._server.read()):
                    break
            if last[:1] == ERROR or protocol.status_of(last) & _CURSOR:
                break
        return last

    def _forward_list(self) -> None:
        while not protocol.is_last(payload := self._server.read()):
            self._client.write(payload)
        self._client.write(payload)

    def _send(self, command: bytes) -> None:
        self._server.number = 0
        self._server.send(command)
