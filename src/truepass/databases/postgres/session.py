"""Tracks a PostgreSQL client's messages, to predict a commit before the server makes it.

Command tags would come too late, and miss the writes of `SELECT f()` and of `WITH`.
"""

import re
import struct
from dataclasses import dataclass
from functools import lru_cache

from truepass.databases.commits import statements
from truepass.databases.commits.monitor import MOST_STATEMENTS, Commit
from truepass.databases.commits.statements import Effect, Statement
from truepass.databases.postgres.catalogue import Catalogue, Routines

_BOOLEAN, _INTEGERS, _NUMERIC, _FLOATS = 16, (20, 21, 23), 1700, {700: ">f", 701: ">d"}
_TEXTS = (25, 114, 1042, 1043)
_LONGEST_VALUE = 200
_SERVER_WIDE = re.compile(
    r"(create|alter|drop) (database|system|tablespace|role|group|subscription|user(?! mapping))\b"
    r"|copy .* (to (program )?|from program )\?"
)
_OF_ROWS = {"insert", "update", "delete", "merge", "with", "copy"}
_CALLS_OR_COMMITS = re.compile(r"\b(commit|call)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Analysis:
    text: str
    effect: Effect
    chains: bool
    may_commit_inside: bool
    is_server_wide: bool
    needs_catalogue: bool
    may_define: bool


class ClientSession:
    """Feed it the client's messages, and `take` the commit that each batch of them makes."""

    def __init__(self, database: str, catalogue: Catalogue) -> None:
        self._database, self._catalogue = database, catalogue
        self._has_committed = False
        self._status = b"I"
        self._prepared: dict[bytes, tuple[str, tuple[int, ...]]] = {}
        self._portals: dict[bytes, tuple[_Analysis, Statement]] = {}
        self._writes: list[Statement] = []
        self._committed: list[Statement] = []
        self._commits = 0
        self.server_wide: str | None = None
        """A statement whose effect would reach beyond the scratch copy."""

    def request(self, kind: bytes, body: bytes) -> None:
        if kind == b"B":
            self._bind(body)
        elif kind == b"E":
            if portal := self._portals.pop(body[: body.index(0)], None):
                self._execute(*portal)
        elif kind == b"P":
            name, text, rest = body.split(b"\0", 2)
            types = struct.unpack_from(f">{len(rest) // 4}I", rest, 2)
            self._prepared[name] = text.decode(errors="replace"), types
        elif kind == b"Q":
            for piece in statements.split(body[:-1].decode(errors="replace")):
                self._execute(self._analysed(piece), Statement(piece))
        elif kind == b"F":
            self._writes.append(Statement("SELECT fast_path_function()"))
        if kind in b"QSF" and self._status == b"I":
            self._commit()

    def take(self) -> Commit | None:
        if not self._commits:
            return None
        commit = Commit(self._database, self._committed, hides_commits=self._commits > 1)
        self._committed, self._commits, self._has_committed = [], 0, True
        return commit

    def ready(self, status: bytes) -> None:
        """Takes the server's transaction status, which overrides the predicted one."""
        if self._has_committed and self._catalogue.may_change:
            self._catalogue.is_stale, self._has_committed = True, False
        self._set_status(status)

    def _set_status(self, status: bytes) -> None:
        self._status = status
        if status == b"I":
            self._writes = []

    def _analysed(self, text: str) -> _Analysis:
        known = _analyse(text, self._catalogue.routines)
        # A transaction that has written will be seen to commit, whatever else it does.
        if known.needs_catalogue and not self._writes:
            return _analyse(text, self._catalogue.current())
        return known

    def _bind(self, body: bytes) -> None:
        portal, name, rest = body.split(b"\0", 2)
        if prepared := self._prepared.get(name):
            analysis, types = self._analysed(prepared[0]), prepared[1]
            values = _parameters(rest, types) if analysis.effect is Effect.WRITE else ()
            self._portals[portal] = analysis, Statement(analysis.text, values)

    def _execute(self, analysis: _Analysis, statement: Statement) -> None:
        if analysis.is_server_wide:
            self.server_wide = statement.text
        match analysis.effect:
            case Effect.WRITE:
                if analysis.may_define:
                    self._catalogue.may_change = True
                if len(self._writes) < MOST_STATEMENTS:
                    self._writes.append(statement)
                self._commits += analysis.may_commit_inside and self._status == b"I"
            case Effect.BEGIN if self._status == b"I":
                self._status = b"T"
            case Effect.REWIND:
                self._status = b"T"
            case Effect.COMMIT | Effect.ROLLBACK:
                if analysis.effect is Effect.COMMIT and self._status != b"E":
                    self._commit()
                self._set_status(b"I")
                self._status = b"T" if analysis.chains else b"I"

    def _commit(self) -> None:
        if self._writes:
            self._committed += self._writes
            self._writes = []
            self._commits += 1


@lru_cache(maxsize=1024)
def _analyse(text: str, routines: Routines) -> _Analysis:
    words = statements.words_of(text)
    match words:
        case ["do", *_]:
            may_commit = bool(_CALLS_OR_COMMITS.search(text))
        case ["call", _, ".", name, *_] | ["call", name, *_]:
            may_commit = name not in routines.atomic_procedures
        case _:
            may_commit = False
    effect = statements.effect_of(text, routines.harmless_functions)
    if effect is Effect.NONE and not routines.writing_views.isdisjoint(words):
        effect = Effect.WRITE
    is_server_wide = bool(_SERVER_WIDE.match(" ".join(words)))
    needs_catalogue = effect is Effect.NONE or (words[0] == "call" and not may_commit)
    chains = words[-2:] == ["and", "chain"]
    may_define = _OF_ROWS.isdisjoint(words[:1])
    return _Analysis(text, effect, chains, may_commit, is_server_wide, needs_catalogue, may_define)


def _parameters(body: bytes, types: tuple[int, ...]) -> tuple[str, ...]:
    """From the part of a Bind message that follows its two names."""
    formats = struct.unpack_from(f">{int.from_bytes(body[:2])}H", body, 2) or (0,)
    at = 2 + 2 * int.from_bytes(body[:2])
    values = []
    count, at = int.from_bytes(body[at : at + 2]), at + 2
    for index in range(count):
        size, at = int.from_bytes(body[at : at + 4], signed=True), at + 4
        if size < 0:
            values.append("NULL")
            continue
        raw, at = body[at : at + min(size, _LONGEST_VALUE)], at + size
        kind = types[index] if index < len(types) else 0
        is_text = not formats[min(index, len(formats) - 1)] or kind in _TEXTS
        text = raw.decode(errors="replace")
        values.append(statements.as_literal(text) if is_text else _binary(raw, kind))
    return tuple(values)


def _binary(raw: bytes, kind: int) -> str:
    if kind in _INTEGERS:
        return str(int.from_bytes(raw, signed=True))
    if kind == _BOOLEAN:
        return "true" if any(raw) else "false"
    if kind in _FLOATS:
        return str(struct.unpack(_FLOATS[kind], raw)[0])
    # A numeric starts with the count of its digits.
    return "?" if any(raw[:2] if kind == _NUMERIC else raw) else "0"
