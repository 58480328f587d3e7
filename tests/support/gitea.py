"""A real Gitea on the loopback interface, with one administrator."""

import getpass
import os
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager

import httpx2

from tests.support.services import TOOLS, require
from truepass.system.ports import LOOPBACK, accepts, free_port

OWNER = "shop"
_SETTINGS = """\
RUN_USER = {user}
I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = WAL
[security]
INSTALL_LOCK = true
PASSWORD_HASH_ALGO = pbkdf2_v1
[api]
MAX_RESPONSE_ITEMS = 2
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
"""


class Gitea:
    """Pages hold two items, so that a few pull requests are enough to need paging."""

    def __init__(self, url, password, user=OWNER):
        self.url, self.user = url, user
        self._password = password
        self.http = httpx2.Client(
            base_url=f"{url}/api/v1", auth=(user, password), timeout=120, trust_env=False
        )
        self.token = self.new_token("write:repository", "write:issue", "write:user")
        self.http.auth = None
        self.http.headers["Authorization"] = f"token {self.token}"

    def call(self, method, path, **body):
        response = self.http.request(method, path, json=body or None).raise_for_status()
        return response.json() if response.content else None

    def new_token(self, *scopes):
        body = {"name": secrets.token_hex(4), "scopes": scopes}
        login = self.user, self._password
        made = self.http.post(f"/users/{self.user}/tokens", json=body, auth=login)
        return made.raise_for_status().json()["sha1"]

    def new_user(self, name):
        """A client that is signed in as a new user, who is no administrator."""
        user = {"username": name, "email": f"{name}@example.invalid", "password": self._password}
        user["must_change_password"] = False
        login = self.user, self._password
        self.http.post("/admin/users", json=user, auth=login).raise_for_status()
        return Gitea(self.url, self._password, name)


@contextmanager
def running_gitea(folder):
    program = shutil.which("gitea", path=f"{TOOLS / 'gitea/bin'}:{os.environ['PATH']}")
    require(program, "Gitea is not installed")
    port, password = free_port(), secrets.token_hex(12)
    (folder / "app.ini").write_text(_SETTINGS.format(user=getpass.getuser(), port=port))
    command = [program, "--work-path", folder, "--config", folder / "app.ini"]
    user = ("--username", OWNER, "--password", password, "--email", "shop@example.invalid")
    for step in (["migrate"], ["admin", "user", "create", "--admin", *user]):
        subprocess.run([*command, *step], cwd=folder, check=True, capture_output=True)
    log = folder / "gitea.log"
    with log.open("w") as output:
        server = subprocess.Popen([*command, "web"], cwd=folder, stdout=output, stderr=output)
    try:
        deadline = time.monotonic() + 180
        while not accepts(LOOPBACK, port):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield Gitea(f"http://{LOOPBACK}:{port}", password)
    finally:
        server.kill()
        server.wait()
