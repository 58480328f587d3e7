"""Which forge a repository is on, and which token may be sent there."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from truepass.core.errors import TruepassError
from truepass.system.http import Http, HttpError, is_loopback

GITHUB_API = "https://api.github.com"
TOKEN_VARIABLE = "TRUEPASS_FORGE_TOKEN"
TOKEN_VARIABLES = (TOKEN_VARIABLE, "GITEA_TOKEN", "GH_TOKEN", "GITHUB_TOKEN")

_GITEA_PATH, _ENTERPRISE_PATH = "/api/v1", "/api/v3"
_SCP_STYLE = re.compile(r"(?:[^@/]+@)?(?P<host>[^:/]{2,}):(?!//)(?P<path>.+)")
_SLUG = re.compile(r"(?P<above>.*?)/?(?P<slug>[\w.-]+/[\w.-]+?)(?:\.git)?/*", re.ASCII)
_NAME_THE_API = "name its API with --forge-url, such as https://git.example.com/api/v1"


@dataclass(frozen=True)
class ForgeAddress:
    api: str
    slug: str
    """owner/name"""
    token: str = field(default="", repr=False)

    @property
    def is_gitea(self) -> bool:
        return self.api.endswith(_GITEA_PATH)

    def serves(self, url: str) -> bool:
        """Whether a git URL is on this forge, so that the token may go there too."""
        theirs, ours = urlsplit(url), urlsplit(self.api)
        hosts = (ours.netloc, ours.netloc.removeprefix("api."))
        return theirs.scheme == ours.scheme and theirs.netloc.rpartition("@")[2] in hosts


def on_github(name: str, api: str | None) -> ForgeAddress:
    found = _SLUG.fullmatch(name.strip())
    if not found or (found["above"] and not api and not found["above"].endswith("github.com")):
        raise TruepassError(
            "--github does not name a repository on GitHub",
            "write it as OWNER/NAME, and name any other server with --forge-url",
        )
    root = _checked(api or os.environ.get("GITHUB_API_URL") or GITHUB_API)
    return ForgeAddress(root, found["slug"], _token(root))


def of_remote(url: str, api: str | None) -> ForgeAddress:
    scp = _SCP_STYLE.fullmatch(url)
    parts = urlsplit(f"ssh://{scp['host']}/{scp['path']}" if scp else url)
    found = _SLUG.fullmatch(parts.path)
    if not found or not (api or parts.hostname):
        raise TruepassError(
            "the remote is not a repository on GitHub or Gitea", "name another with --remote"
        )
    if api:
        root = _checked(api)
    elif parts.scheme in ("http", "https"):
        root = _api_of(f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{found['above']}")
    else:
        root = _api_of(f"https://{parts.hostname}")
    in_the_url = unquote(parts.password or "") if ForgeAddress(root, "").serves(url) else ""
    return ForgeAddress(root, found["slug"], _token(root) or in_the_url)


def _api_of(origin: str) -> str:
    host = urlsplit(origin).hostname or ""
    if host in ("github.com", "www.github.com", "ssh.github.com"):
        return GITHUB_API
    if host.endswith(".ghe.com"):
        return f"https://api.{host}"
    # No token goes with these: we do not know yet whose server it is.
    with Http(origin) as http:
        try:
            answer = http.request("GET", f"{_ENTERPRISE_PATH}/meta")
            if "x-github-enterprise-version" in answer.headers:
                return origin + _ENTERPRISE_PATH
            answer = http.request("GET", f"{_GITEA_PATH}/version")
        except HttpError as error:
            raise TruepassError(str(error), f"check the network, or {_NAME_THE_API}") from error
    # A Gitea that makes everyone sign in answers 403, in JSON.
    if answer.status in (200, 401, 403) and isinstance(answer.json(), dict):
        return origin + _GITEA_PATH
    raise TruepassError(f"{host} is neither GitHub nor Gitea", f"if it is, {_NAME_THE_API}")


def _checked(api: str) -> str:
    if not re.fullmatch(r"https?://(?:[\w.-]+|\[[\da-f:]+\])(?::\d{1,5})?(?:/[\w./~-]*)?", api):
        raise TruepassError("the forge's address is not a plain HTTP one", _NAME_THE_API)
    return api.rstrip("/")


def _token(api: str) -> str:
    """GitHub's variables are set for other programs too, so no third party is given them."""
    names = [TOKEN_VARIABLE]
    if api.endswith(_GITEA_PATH):
        names.append("GITEA_TOKEN")
    if api in (GITHUB_API, os.environ.get("GITHUB_API_URL", "").rstrip("/")) or is_loopback(api):
        names += ("GH_TOKEN", "GITHUB_TOKEN")
    return next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
