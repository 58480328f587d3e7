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
from tests.support.services import ROOT
from truepass.cli import truepass

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("examples/*/README.md")]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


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
    targets = re.findall(r"\]\((?!http)([^)#]+)", prose)

    assert [target for target in targets if not (page.parent / target).exists()] == []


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
