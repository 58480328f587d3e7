"""What each file of a project is for. A file that is not known to be anything else is code.

Paths are relative to the project's root. In a larger repository they may start with `../`.
"""

import os
import posixpath
import re
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from truepass.frameworks.change import Role
from truepass.frameworks.pytest.config import (
    CONFIG_FILES,
    TEST_FOLDER,
    USUAL_MODULES,
    PytestConfig,
    is_test_module,
)
from truepass.frameworks.tree import Tree
from truepass.records.ids import enclosing

# What a name suggests, the first match deciding. `_Project.role` checks each against the code.
_BY_NAME = tuple(
    (role, re.compile(pattern, re.IGNORECASE | re.VERBOSE))
    for role, pattern in (
        (
            Role.TEST_LIBRARY,
            r"""(.*/)?_?(testing|test_?(utils?|helpers?|support|lib|tools)|asserts?|assertions)
                (/.*)?\.py""",
        ),
        (Role.SETTINGS, r"(\.\./)*docs?/(source/)?conf\.py"),
        (Role.CODE, r".*\.py"),
        (
            Role.TEST,
            r"""(.*/)?(test_?data|__snapshots__|cassettes|goldens?)/.* | .*\.(golden|snap|ambr)""",
        ),
        (
            Role.SETTINGS,
            r"""(.*/)?( \.(git\w+|git-blame-ignore-revs|editorconfig|mailmap|flake8|coveragerc
                          |pylintrc|python-version|dockerignore|ds_store|[\w-]+\.(ya?ml|toml))
                      | [^/]*\.(egg|dist)-info/.* | pkg-info | codeowners | manifest\.in | py\.typed
                      | [\w.-]*(requirements|constraints)[\w.-]*\.(txt|in) | [\w.]+\.lock
                      | (requirements|constraints)/[\w.-]+\.(txt|in)
                      | truepass\.toml | mkdocs\.ya?ml | \.?(ruff\.toml|mypy\.ini) )
            | (\.\./)*\.(github|gitlab|circleci|ci|vscode|idea|devcontainer)/.*""",
        ),
        (
            Role.DOCUMENT,
            r"""(.*/)?(readme|license|licence|copying|notice|authors|changelog|changes|history|news
                      |todo|contributing|contributors|security|code_of_conduct)
                ([-_][\w-]+)?(\.(txt|md|rst|adoc))?
            | (\.\./)*( docs?/.* | (\.changes(et)?|release[-_]?notes|changelogs)/.*
                      | (changelog\.d|changelog|changes|news|newsfragments)/[^/]* )""",
        ),
        (Role.CODE, r"(.*/)?(prompts?|templates?|resources|data)/.*"),
        (Role.DOCUMENT, r".*\.(md|rst|adoc|png|jpe?g|gif|svg|pdf)"),
    )
)
# Packaging names these, and a package may ship them, without the program reading them.
_ABOUT_THE_PROJECT = re.compile(r"readme|licen[sc]e|change(log|s)|history\.(md|rst)", re.I)


def find_roles(
    tree: Tree, files: Iterable[str], config: PytestConfig, named: Iterable[str] = ()
) -> dict[str, Role]:
    """The role of each of `files`. `named` are the files and folders that the user calls tests."""
    project = _Project(tree, list(files), config, set(named))
    return {file: project.role(file) for file in project.files}


def find_test_files(
    tree: Tree, files: Iterable[str], config: PytestConfig, named: Iterable[str] = ()
) -> set[str]:
    """Test modules, with the conftests, helpers and data that go with them."""
    roles = find_roles(tree, files, config, named)
    return {file for file, role in roles.items() if role is Role.TEST}


def quoted_names(project: Path, files: Iterable[str]) -> set[str]:
    """Each part of each path that the Python files among these hold in a string."""
    paths = (project / file for file in files if file.endswith(".py"))
    return {
        os.fsdecode(name)
        for path in paths
        if path.is_file()
        for name in re.findall(rb"""(?<=["'/])[^"'/\s]+(?=["'/])""", path.read_bytes())
    }


class _Project:
    def __init__(self, tree: Tree, files: list[str], config: PytestConfig, named: set[str]) -> None:
        self.files, self._root = files, tree.project
        self._packages = {posixpath.dirname(f) for f in files if f.endswith("/__init__.py")}
        self._sure_tests = _sure_tests(tree.project, files, config, named)
        self._test_folders = _test_folders(tree.project, files, config, named, self._sure_tests)

    def role(self, file: str) -> Role:
        folders, name = enclosing(file)[1:-1], posixpath.basename(file)
        if self._is_among_tests(file):
            return Role.TEST
        if name in CONFIG_FILES:
            return Role.SETTINGS
        role = next((role for role, pattern in _BY_NAME if pattern.fullmatch(file)), Role.CODE)
        if role.is_code or _ABOUT_THE_PROJECT.match(name):
            return role
        is_shipped = not self._packages.isdisjoint(folders)
        match role:
            case Role.SETTINGS if is_shipped and not name.lower().startswith(
                (".git", ".ds", "py.")
            ):
                return Role.CODE
            case Role.DOCUMENT if is_shipped or self._is_named_by_code(file):
                return Role.CODE
            case Role.TEST if self._is_named_by_code(file):
                return Role.CODE
        return role

    def _is_among_tests(self, file: str) -> bool:
        return file in self._sure_tests or not self._test_folders.isdisjoint(enclosing(file)[1:-1])

    def _is_named_by_code(self, file: str) -> bool:
        """By its own name or its folder's. A web application's `/docs` is not the manual.

        What names a page that Sphinx or MkDocs publishes is taken for a tool of that manual.
        """
        is_in_the_manual = re.fullmatch(r"(\.\./)*docs?/.*\.(md|rst|adoc|png|jpe?g|gif|svg)", file)
        if is_in_the_manual and self._builds_a_manual:
            return False
        names = set(file.split("/")[-1 if is_in_the_manual else -2 :]) - {"doc", "docs", ".."}
        return not names.isdisjoint(self._names_in_code)

    @cached_property
    def _builds_a_manual(self) -> bool:
        settings = re.compile(r"(\.\./)*(mkdocs\.ya?ml|docs?/(source/)?conf\.py)")
        return any(map(settings.fullmatch, self.files))

    @cached_property
    def _names_in_code(self) -> set[str]:
        code = (file for file in self.files if file.endswith(".py") and self.role(file).is_code)
        return quoted_names(self._root, code)


def _sure_tests(root: Path, files: list[str], config: PytestConfig, named: set[str]) -> set[str]:
    """A library's own `test_client.py` or `ab_test.py` has the name of a test, but holds none."""
    # `python_files = *.py` says nothing of a file, so its folder or a usual name must.
    patterns = [each for each in config.module_patterns if not is_test_module("module.py", [each])]
    if patterns != config.module_patterns:
        patterns += [*USUAL_MODULES, "test.py", "tests.py"]
    names = [*config.words("python_functions"), *config.words("python_classes"), "test", "Test"]
    starts = "|".join(re.escape(name).replace(r"\*", r"\w*") for name in names)
    marks = re.compile(rf"\b(def|class)\s+({starts})|TestCase|pytest|\A\s*\Z|\x00".encode())

    def holds_a_test(path: Path) -> bool:
        return path.is_file() and marks.search(path.read_bytes()) is not None

    return {
        file
        for file in files
        if file in named
        or posixpath.basename(file) == "conftest.py"
        or (is_test_module(file, patterns) and holds_a_test(root / file))
    }


def _test_folders(
    root: Path, files: list[str], config: PytestConfig, named: set[str], sure: set[str]
) -> set[str]:
    """The folders that hold tests, and are either named so or declared and free of code."""
    patterns = config.module_patterns
    modules = {file for file in files if is_test_module(file, patterns)}
    with_tests = {folder for file in modules | sure for folder in enclosing(file)[1:-1]}
    with_code = {
        folder
        for file in files
        if file.endswith(".py") and file not in sure and os.lstat(root / file).st_size
        for folder in enclosing(file)[1:-1]
    }
    declared = {posixpath.normpath(path) for path in config.words("testpaths")} | named
    return {
        folder
        for folder in with_tests
        if TEST_FOLDER.fullmatch(name := posixpath.basename(folder))
        or (name == "testing" and (folder in declared or folder == name))
        or (folder not in with_code and folder in declared)
    }
