"""The manual stays true."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

from tests.support.project import GIT_IDENTITY
from tests.support.promises import offered
from tests.support.services import ROOT
from truepass.cli import TASKS, truepass

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
OTHER_TOOLS_FLAGS = {"--help", "--enable-source-maps", "--invariants-scope", "--invariants-timeout"}
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def command_lines(page):
    for block in re.findall(r"```(?:sh|console)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.search(r"(?:^|[$|&] |live-model )truepass (.*)", line):
                yield shlex.split(found[1].partition(" -- ")[0], comments=True)


@each_page
def test_every_documented_command_and_flag_exists(page):
    for words in command_lines(page):
        command = truepass
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        flags = {word.partition("=")[0] for word in words if word.startswith("--")}
        assert flags <= {name for parameter in command.params for name in parameter.opts}


@each_page
def test_every_link_leads_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)

    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


@each_page
def test_every_flag_that_the_prose_names_exists(page):
    flags = set().union(*offered().values()) | OTHER_TOOLS_FLAGS

    assert set(re.findall(r"`(--[a-z][a-z-]*)", page.read_text("utf-8"))) - flags == set()


def test_every_page_can_be_reached_from_the_readme():
    linked = re.findall(r"\(docs/([\w-]+\.md)", (ROOT / "README.md").read_text("utf-8"))

    assert set(linked) == {page.name for page in ROOT.glob("docs/*.md")}


def test_help_and_the_readme_list_every_command_under_a_task():
    names = truepass.list_commands(None)
    readme = (ROOT / "README.md").read_text("utf-8")

    assert sorted(" ".join(TASKS.values()).split()) == sorted(names)
    assert [name for name in names if f"`{name}`" not in readme] == []


def test_the_readme_opens_with_real_output(project):
    shown = re.search(r"```text\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.DOTALL)[1]

    assert shown in project.run("demo").stdout


@pytest.mark.slow
def test_the_tutorial_goes_as_it_is_told(project):
    shutil.copytree(ROOT / "examples/tutorial", project.root, dirs_exist_ok=True)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = project.environment(GIT_IDENTITY | {"PATH": path})
    text = (ROOT / "docs/tutorial.md").read_text("utf-8")
    steps = re.findall(r"^\$ (.*)\n((?:[^$`].*\n)*)", text, re.MULTILINE)
    assert len(steps) > 20

    for command, shown in steps:
        done = subprocess.run(
            command, shell=True, cwd=project.root, env=env, capture_output=True, text=True
        )

        missing = [line for line in shown.splitlines() if line not in done.stdout]
        assert not missing, f"$ {command}\n{done.stdout}{done.stderr}"
        assert done.returncode in (0, 1, 3), f"$ {command}\n{done.stderr}"
