"""Keeps one comment of ours on a pull request."""

import msgspec

from truepass.system.forges.api import Forge, ForgeError
from truepass.system.forges.pulls import User


class _Comment(msgspec.Struct):
    id: int
    body: str = ""
    user: User | None = None


def put_comment(forge: Forge, pull: int, marker: str, text: str) -> None:
    """Rewrites our comment that starts with `marker`, or else adds it."""
    path, body = f"/issues/{pull}/comments", {"body": f"{marker}\n{text}"}
    me = _own_id(forge)
    for each in forge.pages(path, _Comment, {}):
        # Whoever writes a comment can edit it later, so another's copy of the marker is not used.
        is_ours = each.user and (each.user.is_bot if me is None else each.user.id == me)
        if is_ours and each.body.startswith(marker):
            forge.call("PATCH", f"/issues/comments/{each.id}", _Comment, body)
            return
    forge.call("POST", path, _Comment, body)


def _own_id(forge: Forge) -> int | None:
    """None for a token of GitHub's workflows or apps, which may not ask, and comments as a bot."""
    try:
        return forge.own_user(User).id
    except ForgeError as error:
        if "not accessible by integration" in error.message:
            return None
        raise
