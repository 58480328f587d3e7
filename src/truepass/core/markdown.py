"""Escapes untrusted text for Markdown, so that it adds no markup, link or mention."""

import re
from collections.abc import Sequence

from truepass.core.text import printable

# People also read this unrendered, so the punctuation of ordinary sentences is left as it is.
_MARKUP = re.compile(r"[!#-&*+<=>@\[-`{-~]|(?<!\w)-|:(?! )|\.(?=[^\W\d])|^/")
_LIST_NUMBER = re.compile(r"^\d+(?=[.)](?: |$))")
# GitHub and its like find mentions in the rendered text, so a backslash does not stop them.
_STARTS_A_REFERENCE = re.compile(r"[@#!](?=\S)|(?<=\w):(?=//)|(?i:\bgh-)(?=\d)")
_WORD_JOINER = "\u2060"


def plain(text: str) -> str:
    """One line of prose."""
    joined = _STARTS_A_REFERENCE.sub(rf"\g<0>{_WORD_JOINER}", printable(text).strip())
    return _LIST_NUMBER.sub(r"\g<0>\\", _MARKUP.sub(r"\\\g<0>", joined))


def code(text: str) -> str:
    """One line of code, within a sentence."""
    line = printable(text)
    ticks = _longer_than_any_in(line, least=1)
    return f"{ticks} {line} {ticks}" if "`" in line or line != line.strip() else f"`{line or ' '}`"


def with_code(message: str) -> str:
    """One of our messages, which put a call or a name between backticks."""
    pieces = message.split("`")
    if len(pieces) % 2 == 0:
        return plain(message)
    shown = (code(each) if at % 2 else plain(each) for at, each in enumerate(pieces))
    return " ".join(filter(None, shown)).replace("` ,", "`,")


def block(text: str, language: str = "text") -> str:
    """Lines of code, as a paragraph of their own."""
    lines = "\n".join(map(printable, text.replace("\r\n", "\n").rstrip("\n").split("\n")))
    fence = _longer_than_any_in(lines, least=3)
    return f"{fence}{language}\n{lines}\n{fence}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    heading, *body = (f"| {' | '.join(map(plain, cells))} |" for cells in rows)
    return "\n".join((heading, "|---" * len(rows[0]) + "|", *body))


def _longer_than_any_in(text: str, least: int) -> str:
    longest = max(map(len, re.findall("`+", text)), default=0)
    return "`" * max(longest + 1, least)
