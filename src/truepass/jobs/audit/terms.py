"""What may relax the verdict on a change. None of it comes from the change itself."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from truepass.core.errors import TruepassError
from truepass.core.settings import SETTINGS_FILES, TERMS, Settings, load_settings, settings_in
from truepass.core.verdict import Verdict
from truepass.jobs.audit.versions import Versions
from truepass.records.audit import Version
from truepass.records.findings import AuditCode
from truepass.records.findings.code import Code
from truepass.records.ids import enclosing
from truepass.system.git import Trailer

_TRAILER = "Accept-Weakened"
# The other failures are tests that the change broke, which no setting lets through.
_FAILURES_THAT_MAY_WARN = (AuditCode.SILENCED, AuditCode.NO_EFFECTIVE_TEST)


@dataclass(frozen=True)
class Terms:
    versions: Versions
    pair: tuple[Version, Version]
    settings: Settings
    """The base branch's, under the variables."""
    accepter: str | None
    """The flag or the reviewer that accepts every weakened test."""

    @classmethod
    def read(
        cls,
        versions: Versions,
        pair: tuple[Version, Version],
        scratch: Path,
        base: str | None,
        accepter: str | None,
    ) -> "Terms":
        """Reads the tip of the base branch, since the author chooses where to branch off."""
        repository, folder = versions.repository, scratch / "base-settings"
        folder.mkdir()
        if repository and versions.is_change:
            tip = repository.find_commit(pair[0].name) or pair[0].commit
            if versions.buggy:
                # That may be a commit of the change's own.
                with suppress(TruepassError):
                    tip = repository.commit(base or repository.default_branch())
            below = versions.project.relative_to(repository.root)
            for name in SETTINGS_FILES:
                if (
                    found := repository.try_git(
                        "cat-file", "blob", f"{tip}:{(below / name).as_posix()}"
                    )
                ).ok:
                    (folder / name).write_bytes(found.stdout)
        try:
            settings = load_settings(folder)
        except TruepassError:
            # The change may be the one that mends that file. Without it nothing is relaxed.
            settings = load_settings()
        return cls(versions, pair, settings, accepter)

    @property
    def warn(self) -> tuple[str, ...]:
        """Raises `TruepassError` for a code that is unknown, or that must stop a change."""
        codes = (each for each in vars(AuditCode).values() if isinstance(each, Code))
        allowed = [
            code.name
            for code in codes
            if code.verdict is Verdict.INCONCLUSIVE or code in _FAILURES_THAT_MAY_WARN
        ]
        wanted = tuple(name.strip().upper().replace("-", "_") for name in self.settings.warn)
        for name in (each for each in wanted if each not in allowed):
            raise TruepassError(f"`warn` cannot name {name}", f"it takes {', '.join(allowed)}")
        return wanted

    def accepted_by(self, test: str) -> str | None:
        """`accepter`, or the commit whose trailer names the test, what holds it, or `all`."""
        if self.accepter:
            return self.accepter
        names = {test, *enclosing(test)[:-1]}
        for trailer in self._trailers if self.settings.accept_trailers else ():
            wanted = trailer.value.strip("`'\" ").rstrip("/")
            if wanted.lower() == "all" or wanted in names:
                return f"{trailer.author} in commit {trailer.commit}"
        return None

    @property
    def ignored(self) -> tuple[str, ...]:
        """What the change says about its own check."""
        own = settings_in(self.versions.project)
        names = [name for name in TERMS if own.get(name, ()) and own[name] != self._of_base(name)]
        has_trailer = self._trailers and not self.settings.accept_trailers and not self.accepter
        return (
            *(f"`{name}`" for name in names),
            *["a commit trailer"] * bool(has_trailer),
        )

    def _of_base(self, name: str) -> object:
        return getattr(self.settings, name.replace("-", "_"))

    @cached_property
    def _trailers(self) -> list[Trailer]:
        repository, (base, change) = self.versions.repository, self.pair
        if not (repository and self.versions.is_change):
            return []
        return repository.trailers(_TRAILER, str(base.commit), str(change.commit))
