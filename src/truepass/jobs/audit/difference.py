"""Works out what differs between two copies: which code, which tests, and what is neither."""

import filecmp
import posixpath

from truepass.frameworks.change import Copies, Difference, Role, Side
from truepass.frameworks.interface import Framework
from truepass.frameworks.tree import Tree
from truepass.records.ids import file_of
from truepass.system import trees


def compare(framework: Framework, copies: Copies, *, ignore_formatting: bool) -> Difference:
    """With `ignore_formatting`, a change to comments or layout alone is no change to the code."""

    def differs(file: str, *, ignore_formatting: bool = False) -> bool:
        old, new = copies.buggy.project / file, copies.fixed.project / file
        if old.is_symlink() or new.is_symlink():
            return not (old.is_symlink() and new.is_symlink() and old.readlink() == new.readlink())
        if not (old.is_file() and new.is_file()):
            return True
        return not filecmp.cmp(old, new, shallow=False) and not (
            framework.is_source(file)
            and framework.is_same_source(old, new, ignore_formatting=ignore_formatting)
        )

    def test_modules(tree: Tree, files: frozenset[str]) -> list[str]:
        """A file that the user names is one, whatever it is called."""
        told = filter(framework.is_source, files.intersection(named))
        return sorted({*framework.test_modules(tree, files), *told})

    named = [posixpath.normpath(file_of(test)) for test in copies.tests]
    both = (copies.buggy, copies.fixed)
    roles = [framework.roles(t, t.from_project(trees.every_file_in(t.top)), named) for t in both]
    # A file that is a test on one side is a test on both, or deleting its tests would hide it.
    tests = {file for side in roles for file, role in side.items() if role is Role.TEST}
    if copies.runs_as:
        tests = {file for file in tests if not differs(file)}
    buggy, fixed = (
        Side(tree, side, frozenset(side), own, test_modules(tree, own))
        for tree, side in zip(both, roles, strict=True)
        for own in [frozenset(tests.intersection(side))]
    )
    ours = copies.our_output - tests - buggy.files
    differing = frozenset(filter(differs, (buggy.files | fixed.files) - ours))
    code = tuple(
        file
        for file in sorted(differing - tests)
        if any(side[file].is_code or side[file] is Role.TEST for side in roles if file in side)
        and differs(file, ignore_formatting=ignore_formatting)
    )
    test_side = set(differing & (tests | set(framework.settings_files)))
    return Difference(buggy, fixed, differing, code, differing & tests, test_side)
