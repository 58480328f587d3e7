"""Which of the base's tests a change may have weakened, and how to put each back as it was."""

import posixpath
import re
from collections.abc import Iterable
from fnmatch import fnmatch
from functools import cached_property

from truepass.frameworks.change import Difference, Restoration, Role
from truepass.frameworks.pytest import doctests
from truepass.frameworks.pytest.config import is_test_module, read_config
from truepass.frameworks.pytest.touched_tests import quoted_in, samples_near, served_by
from truepass.records.ids import enclosing


def restorations(difference: Difference) -> list[Restoration]:
    """Files that may hold expected values are put back in a separate run.

    One of them may be plain code, and putting that back would hide the break from the first run.
    """
    base = _Base(difference)
    if base.config.options != read_config(difference.fixed.tree.project).options:
        at_risk, samples = base.modules, samples_near(difference.buggy, difference.buggy.tests)
    else:
        at_risk, samples = base.users_of(difference.tests), base.samples()
    apart = [module for module in at_risk if module in difference.tests and base.omits(module)]
    expectations, examples, docstrings = base.expectations(), base.examples(), base.docstrings()
    found = (
        Restoration([*at_risk, *samples]),
        Restoration(apart, by_name=True),
        Restoration(
            sorted({*base.users_of(expectations), *examples, *docstrings}),
            expectations | examples,
            docstrings,
        ),
    )
    return [restoration for restoration in found if restoration.files]


class _Base:
    def __init__(self, difference: Difference) -> None:
        self._difference, self._side = difference, difference.buggy
        self._edited = (difference.differing & self._side.files) - difference.tests
        self.modules, self.config = self._side.test_modules, read_config(self._side.tree.project)

    def users_of(self, files: Iterable[str]) -> list[str]:
        """The test modules that may import or read these files. One too many costs only time."""
        reached = set(files)
        names = _names_for(reached)
        while more := {file for file, words in self._words.items() if words & names} - reached:
            reached |= more
            names = _names_for(more)
        conftests = {file for file in reached if posixpath.basename(file) == "conftest.py"}
        # Code gets to a test only by an import, and those were followed above.
        unnamed = (file for file in files if not file.endswith(".py") or "__init__" in file)
        served = served_by(self._difference, {*unnamed, *conftests}, self._side)
        return sorted(reached.intersection(self.modules).union(served))

    def samples(self) -> list[str]:
        """The sample files beside a touched file, or below a touched conftest or helper."""
        touched, tests = self._difference.tests, self._side.tests
        support = (file for file in touched.difference(self.modules) if file.endswith(".py"))
        folders = {enclosing(file)[1] for file in support}
        below = {file for file in tests if not folders.isdisjoint(enclosing(file))}
        return samples_near(self._side, touched | below)

    def omits(self, module: str) -> bool:
        """Whether pytest runs it only when it is named."""
        if not is_test_module(module, self.config.module_patterns):
            return True
        paths = [posixpath.normpath(path) for path in self.config.words("testpaths")]
        places = enclosing(module)
        return bool(paths) and not any(fnmatch(place, path) for place in places for path in paths)

    def expectations(self) -> frozenset[str]:
        """Changed code that may hold expected values: test libraries, and data only tests name."""
        edited = self._edited.intersection(self._difference.code)
        helpers = {file for file in edited if self._side.roles[file] is Role.TEST_LIBRARY}
        data = {file for file in edited if not file.endswith(".py")}
        data = quoted_in(self._side, self._side.tests, data)
        data -= quoted_in(self._side, self._side.files - self._side.tests, data)
        return frozenset(helpers | data)

    def examples(self) -> frozenset[str]:
        patterns = doctests.text_patterns(self.config)
        return frozenset(
            file
            for file in self._edited
            if any(fnmatch(f"/{file}", f"*/{pattern}") for pattern in patterns)
        )

    def docstrings(self) -> dict[str, bytes]:
        if not doctests.runs_docstrings(self.config):
            return {}
        old, new = self._side.tree.project, self._difference.fixed.tree.project
        modules = (file for file in self._edited if file.endswith(".py"))
        sources = {file: doctests.restored(old / file, new / file) for file in modules}
        return {file: source.encode() for file, source in sources.items() if source}

    @cached_property
    def _words(self) -> dict[str, set[str]]:
        paths = {file: self._side.tree.project / file for file in self._side.tests}
        return {
            file: set(re.findall(r"\w+", path.read_text("utf-8", errors="replace")))
            for file, path in paths.items()
            if file.endswith(".py") and path.is_file()
        }


def _names_for(files: Iterable[str]) -> set[str]:
    """The words by which a test would refer to these files: module, file and folder names."""
    names = set()
    for file in files:
        *folders, name = file.split("/")
        is_module = name.endswith(".py") and name != "__init__.py"
        for part in [name] if is_module else [name, *folders[-1:]]:
            words = re.findall(r"\w+", part)
            # Numbers are left out: any test may contain the 2 of `2.19-regression.lua`.
            names.update([word for word in words if not word.isdigit()][:1] or words)
    return names - {"__init__"}
