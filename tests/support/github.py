"""A stand-in for GitHub, over a real git repository.

Each request is held to GitHub's published description, and each reply is built on its example.
"""

import json
import re
import subprocess
import threading
from base64 import encodebytes
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from jsonschema import Draft4Validator

from tests.support.services import TOOLS, require

SLUG, TOKEN = "shop/cart", "a-token-for-the-stand-in"
ACTIONS_BOT = {"id": 41898282, "login": "github-actions[bot]", "type": "Bot"}
LOSE_THE_REPLY = "act, and then close the connection"
_REPOSITORY = "/repos/{owner}/{repo}"
_OPERATIONS = {
    ("GET", ""): "repository",
    ("GET", "/git/trees/{tree_sha}"): "tree",
    ("GET", "/git/blobs/{file_sha}"): "blob",
    ("GET", "/pulls"): "list_pulls",
    ("POST", "/pulls"): "create_pull",
    ("PATCH", "/pulls/{pull_number}"): "update_pull",
    ("POST", "/issues/{issue_number}/labels"): "add_labels",
    ("GET", "/pulls/{pull_number}"): "get_pull",
    ("GET", "/pulls/{pull_number}/reviews"): "list_reviews",
    ("GET", "/issues/{issue_number}/events"): "list_events",
    ("GET", "/activity"): "list_pushes",
    ("GET", "/collaborators/{username}/permission"): "permission",
    ("GET", "/issues/{issue_number}/comments"): "list_comments",
    ("POST", "/issues/{issue_number}/comments"): "create_comment",
    ("PATCH", "/issues/comments/{comment_id}"): "update_comment",
}


@cache
def description():
    path = TOOLS / "github-api/api.github.com.json"
    require(path.exists(), "GitHub's API description is not installed")
    return json.loads(path.read_bytes())


def resolved(node):
    while "$ref" in node:
        *_, section, name = node["$ref"].split("/")
        node = description()["components"][section][name]
    return node


def check_request(operation, query, body):
    parameters = {each["name"]: each for each in map(resolved, operation["parameters"])}
    for name, value in query.items():
        schema = parameters[name]["schema"]
        Draft4Validator(schema).validate(int(value) if schema["type"] == "integer" else value)
    if "requestBody" in operation:
        schema = operation["requestBody"]["content"]["application/json"]["schema"]
        # The description allows any further key, and so a misspelt one.
        closed = schema.get("oneOf", [schema])[0] | {"additionalProperties": False}
        Draft4Validator(closed).validate(body)


def on_the_example(operation, status, ours):
    content = operation["responses"][str(status)]["content"]["application/json"]
    example = resolved(next(iter(content["examples"].values())))["value"]
    schema = resolved(content["schema"])
    if isinstance(ours, list):
        return [_merged(example[0], each, resolved(schema["items"])) for each in ours]
    return _merged(example, ours, schema)


def _merged(example, ours, schema):
    # An issue's event is any of many kinds, and the first is the adding of a label.
    assert ours.keys() <= resolved(schema.get("anyOf", [schema])[0])["properties"].keys()
    return example | ours


class GitHub:
    """`trouble[operation]` lists what its next calls get: (status, message, headers), or a loss."""

    def __init__(self, git_folder):
        self.git_folder = git_folder
        self.pulls, self.calls, self.violations, self.trouble = [], [], [], {}
        self.reviews, self.events, self.pushes, self.comments, self.writers = [], [], [], [], set()
        self.makes_drafts, self.most_entries, self.page_size = True, 100_000, 100
        self._paths = description()["paths"]
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.github = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
        assert self.violations == []

    def git(self, *arguments):
        return subprocess.check_output(["git", *arguments], cwd=self.git_folder)

    def answer(self, method, url, headers, body):
        path, query = urlsplit(url).path, dict(parse_qsl(urlsplit(url).query))
        if headers.get("Authorization") != f"Bearer {TOKEN}":
            return 401, {"message": "Bad credentials"}, {}
        if path == "/user":
            return 403, {"message": "Resource not accessible by integration"}, {}
        for (its_method, template), name in _OPERATIONS.items():
            found = re.fullmatch(f"/repos/{SLUG}" + re.sub(r"{\w+}", "([^/]+)", template), path)
            if found and method == its_method:
                operation = self._paths[_REPOSITORY + template][method.lower()]
                check_request(operation, query, body)
                return self._operate(name, operation, map(unquote, found.groups()), body or query)
        assert not path.startswith(f"/repos/{SLUG}"), f"truepass must not {method} {path}"
        return 404, {"message": "Not Found"}, {}

    def _operate(self, name, operation, arguments, given):
        self.calls.append(name)
        trouble = self.trouble[name].pop(0) if self.trouble.get(name) else None
        if trouble and trouble is not LOSE_THE_REPLY:
            return trouble[0], {"message": trouble[1]}, trouble[2] if trouble[2:] else {}
        status, reply, *more = getattr(self, name)(*arguments, given)
        reply = on_the_example(operation, status, reply) if status < 300 else {"message": reply}
        return None if trouble else (status, reply, more[0] if more else {})

    def repository(self, _):
        return 200, {"default_branch": "main"}

    def tree(self, name, query):
        deep = ("-r", "-t") if "recursive" in query else ()
        rows = re.findall(
            r"(\d+) (\w+) (\w+)\t(.*?)\0", self.git("ls-tree", "-z", *deep, name).decode()
        )
        entries = [dict(zip(("mode", "type", "sha", "path"), row, strict=True)) for row in rows]
        sha = self.git("rev-parse", f"{name}^{{tree}}").decode().strip()
        is_cut = bool(deep) and len(entries) > self.most_entries
        kept = entries[: self.most_entries] if is_cut else entries
        return 200, {"sha": sha, "tree": kept, "truncated": is_cut}

    def blob(self, sha, _):
        return 200, {"content": encodebytes(self.git("cat-file", "blob", sha)).decode()}

    def list_pulls(self, query):
        wanted = [
            pull
            for pull in reversed(self.pulls)
            if query.get("state", "open") in ("all", pull["state"])
            and query.get("head") in (None, pull["head"]["label"])
        ]
        end = int(query["page"]) * self.page_size
        more = {"Link": f'<{self.url}/next>; rel="next"'} if wanted[end:] else {}
        return 200, wanted[end - self.page_size : end], more

    def create_pull(self, body):
        if any(it["head"]["ref"] == body["head"] and it["state"] == "open" for it in self.pulls):
            return 422, "A pull request already exists"
        assert self.git("rev-list", f"{body['base']}..{body['head']}")
        assert len(body["title"]) <= 256
        assert len(body["body"]) <= 65_536
        number = len(self.pulls) + 1
        head = {"ref": body["head"], "label": f"shop:{body['head']}", "repo": {"full_name": SLUG}}
        pull = {key: body[key] for key in ("title", "body")} | {
            "number": number,
            "html_url": f"{self.url}/{SLUG}/pull/{number}",
            "state": "open",
            "draft": self.makes_drafts and body.get("draft", False),
            "head": head,
            "labels": [],
            **dict.fromkeys(("created_at", "updated_at"), "2026-01-01T00:00:00Z"),
        }
        self.pulls.append(pull)
        return 201, pull

    def update_pull(self, number, body):
        self.pulls[int(number) - 1].update(body)
        return 200, self.pulls[int(number) - 1]

    def add_labels(self, number, body):
        labels = self.pulls[int(number) - 1]["labels"]
        labels += [{"name": name} for name in body["labels"]]
        return 200, labels

    def get_pull(self, number, _):
        return 200, self.pulls[int(number) - 1]

    def list_reviews(self, *_):
        return 200, self.reviews

    def list_events(self, *_):
        return 200, self.events

    def list_pushes(self, query):
        return 200, [push for push in reversed(self.pushes) if push["ref"] == query["ref"]]

    def permission(self, login, _):
        return 200, {"permission": "write" if login in self.writers else "read"}

    def list_comments(self, *_):
        return 200, self.comments

    def create_comment(self, _, body):
        assert len(body["body"]) <= 65_536
        self.comments.append({"id": len(self.comments) + 1, "user": ACTIONS_BOT, **body})
        return 201, self.comments[-1]

    def update_comment(self, number, body):
        self.comments[int(number) - 1].update(body)
        return 200, self.comments[int(number) - 1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, size = self.server.github, int(self.headers.get("Content-Length", 0))
        body = json.loads(self.rfile.read(size)) if size else None
        try:
            answer = github.answer(self.command, self.path, self.headers, body)
        except Exception as error:
            github.violations.append(f"{self.command} {self.path}: {error!r}")
            answer = 400, {"message": repr(error)}, {}
        if answer:
            status, reply, headers = answer
            data = json.dumps(reply).encode()
            self.send_response(status)
            for name, value in {"Content-Length": len(data), **headers}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(data)

    do_POST = do_PATCH = do_PUT = do_DELETE = do_GET  # noqa: N815

    def log_message(self, *_):
        pass
