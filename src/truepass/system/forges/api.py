"""A client for one repository's REST API, using only what GitHub and Gitea share."""

from base64 import b64decode
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from typing import TypeVar
from urllib.parse import quote

import msgspec

from truepass.core.errors import TruepassError
from truepass.core.progress import SILENT, Progress
from truepass.system.forges.address import TOKEN_VARIABLE, ForgeAddress
from truepass.system.http import Http, HttpError, Query, Response

T = TypeVar("T")

MOST_PAGES = 1_000
# In base 64 and JSON, a larger file would come near the most that we read of one response.
_LARGEST_FILE = 16 * 2**20


class ForgeError(TruepassError):
    """The forge refused, or did not answer."""


class _Repository(msgspec.Struct):
    default_branch: str


class Forge(AbstractContextManager["Forge"]):
    def __init__(self, address: ForgeAddress, progress: Progress = SILENT) -> None:
        headers = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
        if address.token:
            headers["Authorization"] = f"Bearer {address.token}"
        self.address = address
        self._http = Http(address.api, headers, progress=progress)

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def default_branch(self) -> str:
        return self.call("GET", "", _Repository).default_branch

    def own_user(self, kind: type[T]) -> T:
        return _decoded(self._request("GET", "user"), kind)

    def call(self, method: str, path: str, kind: type[T], body: object = None, slug: str = "") -> T:
        """`path` goes on from /repos/OWNER/NAME, of this repository or of `slug`."""
        response = self._request(method, f"repos/{slug or self.address.slug}{path}", body)
        return _decoded(response, kind)

    def pages(self, path: str, kind: type[T], query: Mapping[str, str]) -> Iterator[T]:
        # Gitea's links hold its public address, which need not be the one that we call.
        size = "limit" if self.address.is_gitea else "per_page"
        seen = 0
        for page in range(1, MOST_PAGES + 1):
            asked: dict[str, str | int] = {**query, size: 100, "page": page}
            response = self._request("GET", f"repos/{self.address.slug}{path}", query=asked)
            items = _decoded(response, list[kind] | None) or []  # type: ignore[valid-type,arg-type]
            yield from items
            seen += len(items)
            # Some of Gitea's lists have a total and no links. The timeline's total is one page's.
            total = response.headers.get("x-total-count", "")
            is_short = path.endswith("/timeline") or (total.isdecimal() and seen < int(total))
            if not (response.has_next_page or (items and is_short)):
                return
        raise ForgeError(f"{path} has over {MOST_PAGES:,} pages", "do this step by hand")

    def _request(
        self, method: str, path: str, body: object = None, query: Query | None = None
    ) -> Response:
        try:
            # A PATCH closes a pull request or rewrites a comment, which is safe to do twice.
            response = self._http.request(
                method, path, body=body, query=query, repeatable=method != "POST"
            )
        except HttpError as error:
            raise ForgeError(str(error), "check the network, and run again") from error
        if not response.ok:
            said = _error_message(response)
            raise ForgeError(
                f"the forge answered {method} {path} with HTTP {response.status}: {said}",
                self._advice(response, said.lower()),
            )
        return response

    def _advice(self, response: Response, said: str) -> str:
        if response.status == 429 or "rate limit" in said:
            more = "" if self.address.token else f", or set {TOKEN_VARIABLE} for a higher one"
            return f"wait until the rate limit resets{more}"
        if 300 <= response.status < 400:
            return "the repository has moved: use its new name"
        if response.status in (401, 403, 404):
            return (
                f"check the repository's name and the revision, and that {TOKEN_VARIABLE} may "
                "read it; --pr must also write to its contents and pull requests"
            )
        if "draft" in said:
            return "this repository cannot have drafts, and truepass opens nothing else"
        return "run again later"


def _decoded(response: Response, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(response.body, type=kind)
    except (msgspec.MsgspecError, RecursionError) as error:
        message = f"the forge's answer is not what its API describes: {error}"
        raise ForgeError(message, "check --forge-url") from error


def _error_message(response: Response) -> str:
    found = response.json()
    if not isinstance(found, dict):
        return " ".join(response.text.split())[:200] or "(an empty body)"
    errors = found.get("errors")
    parts = [found, *(errors if isinstance(errors, list) else ())]
    said = (part.get("message") if isinstance(part, dict) else part for part in parts)
    return ": ".join(map(str, filter(None, said)))[:500]


class _Entry(msgspec.Struct):
    path: str
    mode: str
    type: str
    sha: str
    size: int = 0


class _Listing(msgspec.Struct):
    sha: str
    tree: list[_Entry]
    truncated: bool


class _Blob(msgspec.Struct):
    content: str


def list_files(forge: Forge, revision: str) -> dict[str, str]:
    """The blob of each plain file, by its path."""
    return {
        path: entry.sha
        for path, entry in _entries(forge, quote(revision, safe=""), "")
        if entry.mode.startswith("100") and entry.size <= _LARGEST_FILE
    }


def read_blob(forge: Forge, sha: str) -> bytes:
    return b64decode(forge.call("GET", f"/git/blobs/{sha}", _Blob).content)


def _entries(forge: Forge, tree: str, folder: str) -> Iterator[tuple[str, _Entry]]:
    """GitHub cuts a listing at 100,000 entries or 7 MB. Then each subfolder is asked for alone."""
    listing = forge.call("GET", f"/git/trees/{tree}?recursive=1", _Listing)
    if not listing.truncated:
        yield from ((folder + entry.path, entry) for entry in listing.tree)
        return
    for entry in forge.call("GET", f"/git/trees/{listing.sha}", _Listing).tree:
        if entry.type == "tree":
            yield from _entries(forge, entry.sha, f"{folder}{entry.path}/")
        else:
            yield folder + entry.path, entry
