"""What a file is for. Unknown means code."""

import pytest

from truepass.frameworks.pytest.config import PytestConfig
from truepass.frameworks.pytest.roles import find_roles
from truepass.frameworks.tree import Tree

PROJECT = {
    "shop/__init__.py": "open('terms/en.md'); open('notice.txt'); route('/docs')",
    "shop/golden/__init__.py": "open('cassettes/live.json')",
    "tests/test_shop.py": "def test_it(): pass",
}
ROLES = {
    "CODE": "shop/golden/tier.py testdata/make.py docs/plugin.py rates.json Dockerfile a.unknown "
    "shop/prompt.md shop/.hidden.yml terms/en.md notice.txt cassettes/live.json prompts/a.md "
    "news/templates/a.html ab_test.py history.csv",
    "TEST_LIBRARY": "shop/testing.py testutils/sums.py",
    "TEST": "tests/helper.py tests/README.md conftest.py testdata/a.json shop/__snapshots__/a.ambr",
    "SETTINGS": "pyproject.toml uv.lock .github/ci.yml docs/conf.py shop/py.typed shop/.DS_Store",
    "DOCUMENT": "README.md shop/README.md LICENSE docs/use.txt adr/1.md changelog.d/12.bugfix "
    "releasenotes/notes/fee.yaml .changes/unreleased/fee.yaml",
}


@pytest.mark.parametrize("role", ROLES)
def test_the_files_of_each_role(project, role):
    files = PROJECT | dict.fromkeys(ROLES[role].split(), "x = 1")
    project.write(files)

    roles = find_roles(Tree(project.root, project.root), files, PytestConfig())

    assert {file: roles[file].name for file in ROLES[role].split()} == dict.fromkeys(
        ROLES[role].split(), role
    )


@pytest.mark.parametrize(
    ("other", "role"),
    [("mkdocs.yml", "DOCUMENT"), ("docs/conf.py", "DOCUMENT"), ("a.yml", "CODE")],
)
def test_a_page_that_code_names_is_code_unless_it_is_published(project, other, role):
    files = {"export.py": "copy('README.md', 'docs/index.md')", "docs/index.md": "", other: ""}
    project.write(files)

    roles = find_roles(Tree(project.root, project.root), files, PytestConfig())

    assert roles["docs/index.md"].name == role
