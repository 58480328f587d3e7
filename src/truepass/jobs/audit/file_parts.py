"""All the parts of a change: the framework's, and one for each other file that changed."""

import posixpath
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from msgspec.structs import replace as changed

from truepass.frameworks.change import Difference, Side
from truepass.frameworks.interface import Framework, Runner
from truepass.frameworks.parts import ChangedPart, diff_lines
from truepass.records.audit import Part, PartKind, Remark
from truepass.records.ids import enclosing
from truepass.system import trees

_MOST_BYTES_SHOWN = 2**20
_FOR_OTHER_TOOLS = tuple(
    (what, re.compile(pattern, re.IGNORECASE | re.VERBOSE))
    for what, pattern in (
        ("a style sheet", r".*\.(css|scss|sass|less|styl)(\.map)?"),
        ("an image or a font", r".*\.(png|jpe?g|gif|svg|webp|avif|ico|woff2?|[ot]tf|eot|mp[34])"),
        (
            "code that no test runner here builds",
            r""".*\.([cm]?[jt]sx?(\.map)?|vue|svelte|py|java|kts?|go|rs|rb|php|swift|cs|scala|dart
                    |c|cc|cpp|h|hpp)""",
        ),
        ("a translation", r".*\.(pot?|mo)"),
        ("data for a benchmark", r"(\.\./)*bench(marks?)?/.*"),
        ("a type stub", r".*\.pyi"),
        (
            "for building, deploying or operating",
            r"""(.*/)?( (docker|container|make|just|proc|caddy|jenkins)file[\w.-]*
                      | (docker-)?compose[\w.-]*\.ya?ml | package(-lock)?\.json | nginx[\w.-]*\.conf
                      | [\w.-]+\.(sh|bash|ps1|bat|tf|nix|dockerfile)
                      | \.(nvmrc|npmrc|[\w-]+-versions?|(prettier|eslint)[\w.]*)
                      | \.env\.(example|sample|template) )""",
        ),
    )
)
# At the top of the project or above it. Any other file may be read by a library or a server.
_OF_A_TOOL = re.compile(
    r"""(\.\./)*( citation\.cff | pipfile | pylintrc
                | \.( all-contributorsrc | bandit | bumpversion | codespellrc | cruft | hgtags
                    | isort | markdownlint | release-please-manifest | renovaterc | yamllint
                    | zenodo | secrets\.baseline | style\.yapf )(\.(cfg|json[c5]?))?
                | _?( appveyor | (azure|bitbucket)-pipelines[\w-]* | cloudbuild | codecov
                    | readthedocs | renovate | dependabot | funding | codemeta | sonar-project
                    | release-please[\w-]* | tbump | towncrier | cliff | cz | commitlint
                    | environment(-\w+)? | hatch | pdm | pixi | poetry | uv | taskfile | lefthook
                    | bandit | biome | cspell | pyrefly | pyrightconfig | taplo | ty | typos
                    )\.(json[c5]?|properties|toml|ya?ml) )""",
    re.IGNORECASE | re.VERBOSE,
)
_FOR_DEVELOPERS = re.compile(
    r"(\.\./)*((bench(marks?)?|asv_bench|examples?|docs?|\.[\w-]+)/.*"
    r"|perf(ormance)?/(bench|profil)[^/]*|(setup|noxfile|versioneer)\.\w+)"
)
_VERSION_FILE = re.compile(r"(.*/)?\.?version(\.txt)?", re.IGNORECASE)


def find_parts(
    framework: Framework, runner: Runner, difference: Difference, excluded: Sequence[str]
) -> list[ChangedPart]:
    """`excluded` are paths and patterns whose parts need no test."""
    parts = runner.parts()
    covered = {path for part in parts for path in (part.record.path, *part.moved_from)}
    roles = {**difference.buggy.roles, **difference.fixed.roles}
    files = (f for f in difference.differing - difference.tests - covered if roles[f].is_code)
    front_ends = _front_ends(framework, difference.fixed)
    for file in sorted(files):
        part = _file_part(file, difference, front_ends)
        if not part.record.outside and _is_of_a_tool(file, framework, difference.fixed):
            part = replace(part, record=changed(part.record, outside="a tool's settings"))
        is_source = framework.is_source(file)
        parts.append(
            replace(part, record=changed(part.record, outside=None)) if is_source else part
        )
    return [
        ChangedPart(changed(part.record, outside="the base branch excludes it"))
        if any(_matches(part.record.path, pattern) for pattern in excluded)
        else part
        for part in parts
    ]


def without_tooling(parts: Sequence[ChangedPart], idle: Collection[str]) -> list[ChangedPart]:
    """Puts benchmarks, examples and build scripts outside, if they are among the `idle` sources."""
    return [
        replace(part, record=changed(part.record, outside="for developers, and no test loads it"))
        if _FOR_DEVELOPERS.fullmatch(part.record.path) and part.record.path in idle
        else part
        for part in parts
    ]


def _matches(path: str, pattern: str) -> bool:
    """A pattern names a file or a folder from the project's root. `*` also matches `/`."""
    pattern = posixpath.normpath(pattern.strip().replace("\\", "/")).lstrip("/")
    patterns = (pattern, pattern.removeprefix("**/"))
    return any(fnmatchcase(place, each) for place in enclosing(path)[:-1] for each in patterns)


def _front_ends(framework: Framework, side: Side) -> set[str]:
    """The folders of Node packages that hold none of the framework's code."""
    packages = {posixpath.dirname(f) for f in side.files if f.endswith("/package.json")} - {".."}
    sources = filter(framework.is_source, side.files if packages else ())
    return packages.difference(folder for file in sources for folder in enclosing(file))


def _file_part(file: str, difference: Difference, front_ends: set[str]) -> ChangedPart:
    old, new = (side.tree.project / file for side in (difference.buggy, difference.fixed))
    was, is_now = file in difference.buggy.files, file in difference.fixed.files
    kind = PartKind.MODIFIED if was and is_now else PartKind.ADDED if is_now else PartKind.REMOVED
    outside = next((what for what, names in _FOR_OTHER_TOOLS if names.fullmatch(file)), None)
    if not front_ends.isdisjoint(enclosing(file)):
        outside = outside or "part of a front end, whose tests truepass does not run"
    before, after = ([], []) if trees.holds_local_secrets(file) else map(_lines, (old, new))
    line = next(
        (at for at, pair in enumerate(zip(before, after, strict=False), 1) if len({*pair}) > 1), 1
    )
    remark = Remark(line, "it is removed" if kind is PartKind.REMOVED else "it is edited")
    record = Part(file, file, line, kind, diff_lines(before, after), outside=outside, alters=remark)
    if file not in difference.code:
        return ChangedPart(changed(record, inert="only its comments or layout changed"))
    if _VERSION_FILE.fullmatch(file):
        return ChangedPart(changed(record, inert="a version number"))
    if kind is PartKind.REMOVED and _has_lost_its_users(file, difference):
        return ChangedPart(changed(record, inert="removed, with the code that named it"))
    is_plain = not (old.is_symlink() or new.is_symlink())
    return ChangedPart(record, {file: old.read_bytes() if was else None} if is_plain else {})


def _lines(path: Path) -> list[str]:
    """None for a file that is missing, large or no text."""
    with suppress(OSError, UnicodeDecodeError):
        if not path.is_symlink() and path.stat().st_size <= _MOST_BYTES_SHOWN:
            return path.read_text("utf-8-sig").splitlines()
    return []


def _is_of_a_tool(file: str, framework: Framework, side: Side) -> bool:
    sources = (each for each, role in side.roles.items() if role.is_code)
    return bool(_OF_A_TOOL.fullmatch(file)) and not _is_named(
        file, side, filter(framework.is_source, sources)
    )


def _has_lost_its_users(file: str, difference: Difference) -> bool:
    code = [each for each, role in difference.fixed.roles.items() if role.is_code]
    was_named = _is_named(file, difference.buggy, difference.code)
    return was_named and not _is_named(file, difference.fixed, code)


def _is_named(file: str, side: Side, by: Iterable[str]) -> bool:
    name = posixpath.basename(file).encode()
    paths = (side.tree.project / each for each in by if each != file)
    return any(path.is_file() and name in path.read_bytes() for path in paths)
