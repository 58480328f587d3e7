"""Pull requests: finding, opening as a draft, labelling and closing. Nothing here can merge."""

from collections.abc import Collection

import msgspec

from truepass.system.forges.api import Forge

_LABEL_COLOUR = "ededed"


class _Named(msgspec.Struct):
    full_name: str


class _Head(msgspec.Struct):
    ref: str
    sha: str = ""
    label: str | None = None
    repo: _Named | None = None


class PullLabel(msgspec.Struct):
    name: str
    id: int = 0


class User(msgspec.Struct):
    id: int
    login: str
    type: str = ""

    @property
    def is_bot(self) -> bool:
        """Gitea's own users, such as the one that Actions run as, have negative ids."""
        return self.type == "Bot" or self.id < 0


class Pull(msgspec.Struct):
    number: int
    html_url: str
    state: str
    head: _Head
    title: str = ""
    draft: bool = False
    labels: list[PullLabel] | None = None
    created_at: str = ""
    updated_at: str = ""
    user: User | None = None

    @property
    def commit(self) -> str:
        return self.head.sha

    @property
    def branch(self) -> str:
        # Once a branch is deleted, Gitea keeps its name only in the label.
        is_gone = self.head.ref.startswith("refs/pull/")
        return (is_gone and self.head.label) or self.head.ref

    @property
    def is_untouched(self) -> bool:
        return not self.labels and bool(self.created_at) and self.created_at == self.updated_at


def get(forge: Forge, number: int) -> Pull:
    return forge.call("GET", f"/pulls/{number}", Pull)


def find(forge: Forge, branches: Collection[str]) -> list[Pull]:
    """From these branches of the repository itself, in any state, oldest first."""
    slug = forge.address.slug
    # Gitea ignores the filter, so one pass over everything serves all the branches.
    filters = [{"head": f"{slug.partition('/')[0]}:{branch}"} for branch in branches]
    found = {
        pull.number: pull
        for wanted in ([{}] if forge.address.is_gitea else filters)
        for pull in forge.pages("/pulls", Pull, {"state": "all", **wanted})
        if pull.branch in branches
        and pull.head.repo
        and pull.head.repo.full_name.lower() == slug.lower()
    }
    return [found[number] for number in sorted(found)]


def open_draft(forge: Forge, branch: str, base: str, title: str, body: str) -> Pull:
    """The caller must check `draft` in the reply."""
    request = {"title": title, "body": body, "head": branch, "base": base}
    # Gitea ignores `draft`, and goes by the title.
    draft = {"title": f"WIP: {title}"} if forge.address.is_gitea else {"draft": True}
    return forge.call("POST", "/pulls", Pull, request | draft)


def close(forge: Forge, pull: Pull) -> None:
    forge.call("PATCH", f"/pulls/{pull.number}", Pull, {"state": "closed"})


def add_label(forge: Forge, pull: Pull, name: str) -> None:
    # GitHub makes a label that is missing; Gitea drops it in silence.
    if forge.address.is_gitea and all(
        it.name != name for it in forge.pages("/labels", PullLabel, {})
    ):
        forge.call("POST", "/labels", PullLabel, {"name": name, "color": _LABEL_COLOUR})
    forge.call("POST", f"/issues/{pull.number}/labels", list[PullLabel], {"labels": [name]})
