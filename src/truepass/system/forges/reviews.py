"""Who has accepted the newest commit of a pull request, by an approval or by a label.

Only a person with write access counts, and never the author. An approval names its commit. A label
does not, so it must be newer than the last push by the forge's own clock: an author sets a commit's
dates.
"""

from collections.abc import Iterator
from datetime import datetime
from urllib.parse import quote

import msgspec

from truepass.system.forges.api import Forge
from truepass.system.forges.pulls import Pull, PullLabel, User

LABEL = "accept-weakened"
_DECIDING_STATES = ("APPROVED", "DISMISSED", "CHANGES_REQUESTED", "REQUEST_CHANGES")


class _Review(msgspec.Struct):
    state: str
    user: User | None = None
    commit_id: str | None = None
    # These two are Gitea's. An official review is by someone who may write.
    dismissed: bool = False
    official: bool = False


class _Event(msgspec.Struct):
    """GitHub fills `actor`; Gitea `type`, `user` and `body`."""

    created_at: datetime
    label: PullLabel | None = None
    actor: User | None = None
    type: str = ""
    user: User | None = None
    body: str = ""


class _Push(msgspec.Struct):
    after: str
    timestamp: datetime


class _Access(msgspec.Struct):
    permission: str


def accepted_by(forge: Forge, pull: Pull) -> str | None:
    """Such as "ann's approval", or None."""
    for user, how in _candidates(forge, pull):
        if pull.user and user.id != pull.user.id and not user.is_bot and _may_write(forge, user):
            return f"{user.login}'s {how}"
    return None


def _candidates(forge: Forge, pull: Pull) -> Iterator[tuple[User, str]]:
    reviews = forge.pages(f"/pulls/{pull.number}/reviews", _Review, {})
    latest = {it.user.id: it for it in reviews if it.user and it.state in _DECIDING_STATES}
    for review in latest.values():
        stands = not review.dismissed and (review.official or not forge.address.is_gitea)
        if review.user and stands and (review.state, review.commit_id) == ("APPROVED", pull.commit):
            yield review.user, "approval"
    if any(map(_is_ours, pull.labels or ())):
        listed = "timeline" if forge.address.is_gitea else "events"
        events = list(forge.pages(f"/issues/{pull.number}/{listed}", _Event, {}))
        pushed = _pushed_at(forge, pull, events)
        # The label is there now, so the last event about it is the one that added it.
        for event in [each for each in events if _is_ours(each.label)][-1:]:
            if (user := event.actor or event.user) and pushed and event.created_at > pushed:
                yield user, "label"


def _is_ours(label: PullLabel | None) -> bool:
    return bool(label and label.name.lower() == LABEL)


def _pushed_at(forge: Forge, pull: Pull, events: list[_Event]) -> datetime | None:
    """When the last push was, if the forge has recorded that it brought the newest commit."""
    if forge.address.is_gitea:
        last = [each for each in events if each.type == "pull_push"][-1:]
        return next((each.created_at for each in last if pull.commit in each.body), None)
    if not pull.head.repo:
        return None
    path = f"/activity?per_page=1&ref={quote(f'refs/heads/{pull.head.ref}', safe='')}"
    pushes = forge.call("GET", path, list[_Push], slug=pull.head.repo.full_name)
    return next((push.timestamp for push in pushes[:1] if push.after == pull.commit), None)


def _may_write(forge: Forge, user: User) -> bool:
    # Gitea tells only an administrator, and lets nobody else label or review officially.
    if forge.address.is_gitea:
        return True
    path = f"/collaborators/{quote(user.login, safe='')}/permission"
    return forge.call("GET", path, _Access).permission in ("admin", "write")
