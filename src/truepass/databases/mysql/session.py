"""Tracks a MySQL client's statements, to predict a commit before the server makes it."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from pymysql.constants.SERVER_STATUS import SERVER_STATUS_AUTOCOMMIT, SERVER_STATUS_IN_TRANS

from truepass.databases.commits.monitor import MOST_STATEMENTS, Commit
from truepass.databases.commits.statements import Statement, words_of
from truepass.databases.mysql.catalogue import WRITES

_DEADLOCK = 1213
_DEFINES = {"create", "alter", "drop", "rename", "truncate"}
_ENDS_A_TRANSACTION = {"commit", "begin", "start", "lock", "analyze", "optimize", "repair", "check"}
_BLOCKS = {"call", "if", "case", "loop", "while", "repeat", "for", "declare"}
_CHANGES_ROWS = {"insert", "replace", "update", "delete", "load", *_BLOCKS}
_TURNS_AUTOCOMMIT_ON = re.compile(r"\bautocommit\s*:?=\s*'?(1|on|true)\b", re.I)
_MAY_COMMIT = re.compile(r"\b(commit|start|call|execute|create|alter|drop|truncate|rename)\b", re.I)
_REPEATS = re.compile(r"\b(loop|while|repeat|for\s+\w+\s+in)\b", re.I)


@dataclass(frozen=True)
class Schema:
    """What is known of the copy, by names in lower case."""

    bodies: dict[str, str]
    writing_routines: set[str]
    writing_views: set[str]
    without_transactions: set[str]
    unchecked_routines: set[str]
    """Those that could reach another database with no statement that the proxy sees naming it."""


def verb_and_words(statement: Statement) -> tuple[str, list[str]]:
    words = words_of(statement.text)
    if words[:2] == ["set", "statement"] and "for" in words:
        words = words[words.index("for") + 1 :]
    return "if" if words[:2] == ["begin", "not"] else "".join(words[:1]), words


def defines(statement: Statement) -> bool:
    verb, words = verb_and_words(statement)
    return verb in _DEFINES and not {"temporary", "prepare"} & {*words[1:4]}


def may_write(statement: Statement) -> bool:
    verb, words = verb_and_words(statement)
    if verb == "with":
        pairs = pairwise(words)
        return any(before == ")" and word in ("update", "delete") for before, word in pairs)
    return verb in _CHANGES_ROWS or defines(statement)


class ClientSession:
    """Call `commit_of` before each statement is sent, and `answered` after its reply."""

    def __init__(self, database: str, schema: Callable[[], Schema], status: int) -> None:
        self._database, self._schema = database, schema
        self.status = status
        self._writes: list[Statement] = []
        self._holds_locks = False

    def commit_of(self, statement: Statement) -> Commit | None:
        verb, words = verb_and_words(statement)
        if defines(statement):
            # It commits the open transaction first, and no kill of the client falls in between.
            return self._commit(statement)
        if self._ends_transaction(verb, statement):
            return self._commit()
        if verb == "rollback" and "to" not in words:
            self._writes = []
        if not may_write(statement) and not self._runs_a_writer(words):
            return None
        is_open = self.status & SERVER_STATUS_IN_TRANS or not self.status & SERVER_STATUS_AUTOCOMMIT
        if verb in _BLOCKS and self._commits_inside(statement, words, bool(is_open)):
            return self._commit(statement, hides_commits=True)
        if not is_open or not self._schema().without_transactions.isdisjoint(words):
            return Commit(self._database, [statement])
        if len(self._writes) < MOST_STATEMENTS:
            self._writes.append(statement)
        return None

    def answered(self, status: int, error: int | None) -> Commit | None:
        """Returns a commit that the server has made, and that was not predicted."""
        has_ended = self.status & ~status & SERVER_STATUS_IN_TRANS
        self.status = status
        if error == _DEADLOCK:
            self.reset(status & ~SERVER_STATUS_IN_TRANS)
        return self._commit(hides_commits=True) if has_ended else None

    def reset(self, status: int) -> None:
        self.status, self._writes = status, []

    def _runs_a_writer(self, words: list[str]) -> bool:
        called = {name for name, then in pairwise(words) if then == "("}
        if called and called & self._schema().writing_routines:
            return True
        return "from" in words and not self._schema().writing_views.isdisjoint(words)

    def _ends_transaction(self, verb: str, statement: Statement) -> bool:
        held_locks = self._holds_locks
        self._holds_locks = verb == "lock" or (held_locks and verb != "unlock")
        if verb == "set" and not self.status & SERVER_STATUS_AUTOCOMMIT:
            return bool(_TURNS_AUTOCOMMIT_ON.search(statement.text))
        return verb in _ENDS_A_TRANSACTION or (verb == "unlock" and held_locks)

    def _commits_inside(self, statement: Statement, words: list[str], is_open: bool) -> bool:
        body = statement.text
        if words[0] == "call":
            name = words[3] if words[2:3] == ["."] else "".join(words[1:2])
            body = self._schema().bodies.get(name, "CALL CALL")
        ends, writes = [word.lower() for word in _MAY_COMMIT.findall(body)], WRITES.findall(body)
        if is_open:
            return bool(ends)
        if ends == ["start", "commit"]:
            outside = re.sub(r"(?is)\bstart\b.*\bcommit\b", "", body)
            return bool(WRITES.search(outside) or _REPEATS.search(outside))
        return len(ends) + len(writes) > 1 or bool(_REPEATS.search(body))

    def _commit(self, *last: Statement, hides_commits: bool = False) -> Commit | None:
        written, self._writes = [*self._writes, *last], []
        return Commit(self._database, written, hides_commits) if written else None
