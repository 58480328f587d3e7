"""The few pytest settings that we must know before pytest starts."""

import configparser
import os
import posixpath
import re
import shlex
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

from truepass.core.errors import TruepassError
from truepass.core.settings import read_toml, table
from truepass.core.text import read_text

# In pytest's order of precedence.
CONFIG_FILES = (
    *("pytest.toml", ".pytest.toml", "pytest.ini", ".pytest.ini"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
)
TEST_FOLDER = re.compile(r"((unit|integration|functional|e2e)_?)?tests?|tests_\w+|testsuite", re.I)
USUAL_MODULES = ("test_*.py", "*_test.py")
_MOST_WORKERS = 64
_PROJECT_MARKERS = (*CONFIG_FILES, "setup.py", "truepass.toml")
_NAMES_DJANGO_SETTINGS = re.compile(rb"""DJANGO_SETTINGS_MODULE["']\s*(?:,|]\s*=)\s*["']([\w.]+)""")
_SETS_DJANGO_UP = re.compile(rb"DJANGO_SETTINGS_MODULE|settings\.configure\(|django\.setup\(")


@dataclass(frozen=True)
class PytestConfig:
    file: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    django_settings: str | None = None
    """The settings module that `manage.py` names, where nothing tells pytest about Django."""

    def words(self, option: str) -> list[str]:
        value = self.options.get(option, [])
        try:
            return list(map(str, value)) if isinstance(value, list) else shlex.split(str(value))
        except ValueError as error:
            raise TruepassError(f"`{option}` in {self.file}: {error}", "fix its quotes") from error

    @property
    def module_patterns(self) -> list[str]:
        """pytest also collects a file that its settings name, whatever that is called."""
        usual = [*USUAL_MODULES, *(["tests.py"] if self.django_settings else [])]
        options = self.words("addopts")
        arguments = (word for last, word in pairwise(["", *options]) if "ignore" not in last)
        files = [
            posixpath.normpath(word)
            for word in (*self.words("testpaths"), *arguments)
            if word.endswith(".py") and word[0] != "-"
            if "--doctest-modules" not in options or "test" in posixpath.basename(word)
        ]
        return [*(self.words("python_files") or usual), *files]

    def workers(self, project: Path, more_options: str) -> int:
        """What `-n` asks for. A coverage threshold needs all the tests in one process."""
        options = " ".join([*self.words("addopts"), more_options])
        asked = re.findall(r"(?<!\S)(?:-n ?|--numprocesses[ =])(\w+)", options)
        files = (project / name for name in (*CONFIG_FILES, ".coveragerc"))
        texts = (options, *(path.read_text("latin-1") for path in files if path.is_file()))
        if not asked or ("--cov" in options and re.search("fail[-_]under", " ".join(texts))):
            return 1
        most = map(int, re.findall(r"--maxprocesses[ =](\d+)", options))
        wanted = int(asked[-1]) if asked[-1].isdecimal() else os.cpu_count() or 1
        return min(wanted, _MOST_WORKERS, *most)


def is_test_module(path: str, patterns: list[str]) -> bool:
    name = PurePosixPath(path).name
    return name.endswith(".py") and any(
        fnmatchcase(f"/{path}", f"*/{pattern}") if "/" in pattern else fnmatchcase(name, pattern)
        for pattern in patterns
    )


def read_config(project: Path) -> PytestConfig:
    for name in CONFIG_FILES:
        if (project / name).is_file():
            options = _pytest_section(project / name)
            if options is not None:
                return PytestConfig(name, options, _django_settings(project, options))
    return PytestConfig(django_settings=_django_settings(project, {}))


def _django_settings(project: Path, options: dict[str, Any]) -> str | None:
    script = project / "manage.py"
    if not script.is_file() or re.search("DJANGO_SETTINGS_MODULE|--ds", str(options), re.I):
        return None
    conftests = (*project.glob("conftest.py"), *project.glob("test*/conftest.py"))
    if any(_SETS_DJANGO_UP.search(conftest.read_bytes()) for conftest in conftests):
        return None
    found = _NAMES_DJANGO_SETTINGS.search(script.read_bytes())
    return found[1].decode() if found else None


def find_project(start: Path, top: Path) -> Path:
    """The nearest project at or above `start`, else the only one just below it, else `top`."""
    for folder in (start, *start.parents):
        if folder.is_relative_to(top) and _is_project(folder):
            return folder
    if (start / "manage.py").is_file():
        return start
    below = [
        folder
        for folder in start.glob("[!.]*/")
        if _is_project(folder) or os.path.isfile(folder / "manage.py")
    ]
    has_own_code = any(start.glob("*.py")) or (start / "tests").is_dir()
    return below[0] if len(below) == 1 and not has_own_code else top


def _is_project(folder: Path) -> bool:
    markers = (
        ("setup.py", "pyproject.toml") if TEST_FOLDER.fullmatch(folder.name) else _PROJECT_MARKERS
    )
    found = [name for name in markers if os.path.isfile(folder / name)]
    return bool(found) and not (found == ["pyproject.toml"] and _only_lists_members(folder))


def _only_lists_members(folder: Path) -> bool:
    """The root of a uv workspace may have no package, tests or settings of its own."""
    text = (folder / "pyproject.toml").read_bytes()
    return b"[tool.uv.workspace]" in text and not re.search(
        rb"\[project]|pytest\b.*]$|truepass]", text, re.M
    )


def read_ini(path: Path) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(read_text(path), path.name)
    except configparser.Error as error:
        raise TruepassError(
            f"{path.name} cannot be read: {' '.join(error.message.split())}", "fix that line"
        ) from error
    return parser


def _pytest_section(path: Path) -> dict[str, Any] | None:
    if path.name == "pyproject.toml":
        native = table(read_toml(path), "tool", "pytest")
        return table(native, "ini_options") if "ini_options" in native else native or None
    if path.suffix == ".toml":
        return table(read_toml(path), "pytest")
    parser, section = read_ini(path), "tool:pytest" if path.suffix == ".cfg" else "pytest"
    if parser.has_section(section):
        return dict(parser[section])
    return {} if path.name.endswith("pytest.ini") else None
