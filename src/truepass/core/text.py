"""Decodes text files, and formats text for messages."""

import operator
import re
import tokenize
from collections.abc import Collection, Sequence
from itertools import islice, takewhile
from pathlib import Path

import webencodings

from truepass.core.errors import TruepassError, explaining

UTF8 = "utf-8"
CHECK_THE_PATH = "check the path and its permissions"

# Python's and Windows' names for what the Encoding Standard calls otherwise.
_ALIASES = {"cp949": "euc-kr", "ms949": "euc-kr", "cp932": "shift_jis", "cp936": "gbk"}
_ALIASES |= {"cp950": "big5", "cp874": "windows-874", "latin-1": "latin1", "utf-8-sig": UTF8}
# In a job's log, CI servers obey `::name` at a line's start, and `##[` or `##vso[` anywhere.
CI_COMMAND = re.compile(r"^\s*:(?=:)|#(?=#(?:vso)?\[)")
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def encoding_named(label: str) -> str | None:
    """The standard name of an encoding, as `decode` takes it. None for an unknown one."""
    label = printable(label.strip().lower())
    found = webencodings.lookup(_ALIASES.get(label, label))
    found = found or webencodings.lookup(label.replace("_", "-"))
    return found.name if found and found.name != "replacement" else None


def decode(data: bytes, name: object, encoding: str | None = None) -> str:
    """Decodes by the byte order mark, else as `encoding`, or refuses. Lines end in LF.

    `encoding` is the setting's value, or None for a format that is always UTF-8, such as JSON.
    """
    try:
        return with_lf(webencodings.decode(data, encoding or UTF8, "strict")[0])
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise TruepassError(
            f"line {line} of {name} is not valid {error.encoding.upper()}",
            "name its encoding with the `encoding` setting, as in --encoding cp949, "
            "or save it as UTF-8"
            if encoding
            else "save it as UTF-8: the `encoding` setting does not apply to this kind of file",
        ) from error


def decode_log(data: bytes, encoding: str = UTF8) -> str:
    """As `decode`, but a byte that does not decode becomes U+FFFD."""
    return with_lf(webencodings.decode(data, encoding, "replace")[0])


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_text(path: Path, encoding: str | None = None) -> str:
    """Reads a file as `decode` does. Raises TruepassError if it cannot."""
    with explaining(f"cannot read {path}", CHECK_THE_PATH, OSError):
        return decode(path.read_bytes(), path, encoding)


def read_python(path: Path) -> str:
    """Python source, decoded as Python does."""
    hint = "save it as UTF-8, or declare its encoding on its first line, as in `# coding: cp949`"
    with (
        explaining(f"cannot read {path}", CHECK_THE_PATH, OSError),
        explaining(f"Python cannot decode {path}", hint, SyntaxError, UnicodeDecodeError),
        tokenize.open(path) as file,
    ):
        return file.read()


def read_tail(log: Path, size: int, encoding: str = UTF8) -> str:
    """Up to `size` bytes at its end. Whole lines only: half a secret would not be redacted."""
    skipped = max(0, log.stat().st_size - size)
    with log.open("rb") as file:
        file.seek(skipped)
        data = file.read()
    return decode_log(data.partition(b"\n")[2] if skipped else data, encoding)


def printable(text: str) -> str:
    """One line with its control characters escaped, so that none reaches a terminal."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def for_a_log(text: str) -> str:
    """As `printable`, with a backslash in whatever a CI server would obey."""
    return CI_COMMAND.sub(r"\g<0>\\", printable(text))


def around_the_difference(one: str, other: str, longest: int = 110) -> tuple[str, str]:
    """Cuts two long texts at the same place, so that what differs stays."""
    is_long = max(len(one), len(other)) > longest
    start = max(shared_start(one, other) - longest // 3, 0) if is_long else 0
    end = start + longest
    first, second = (
        "..." * (start > 0) + t[start:end] + "..." * (end < len(t)) for t in (one, other)
    )
    return first, second


def short_path(path: Path) -> str:
    """From the current folder, if it lies there."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many items they have in common before the first difference."""
    return sum(takewhile(bool, map(operator.eq, one, other)))


def differing(old: Sequence[str], new: Sequence[str]) -> tuple[int, int, int]:
    """Where they start to differ, and where the difference ends in each."""
    start = shared_start(old, new)
    tail = shared_start(old[start:][::-1], new[start:][::-1])
    return start, len(old) - tail, len(new) - tail


def without_middle(text: str, longest: int) -> str:
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}\n[...]\n{text[-half:]}"


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Such as "1 test" or "1,200 tests"."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some(names: Collection[str], shown: int = 3) -> str:
    """The first few names, and how many more there are."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(islice(names, shown)) + rest
