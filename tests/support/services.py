"""Where tests find what they need, and what one does when that is not on this machine."""

import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FORMATS = ROOT / "tests/formats"
PACKAGES = sorted(path.parent for path in FORMATS.rglob("manifest.json"))
TOOLS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "truepass-ci")


def installed_by_ci(product):
    """The variable that points at what `.ci/install.sh` installed, unless the user has set it."""
    variable, home = f"TRUEPASS_{product.upper()}_HOME", os.fspath(TOOLS / product)
    if variable in os.environ:
        return {variable: os.environ[variable]}
    return {variable: home} if os.path.isdir(home) else {}


def require(available, reason):
    """Skips on a laptop. Fails in CI, which is meant to have installed everything."""
    if not available:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return available


def shared(relative):
    """Outside data sets are kept beside the repository, not in it."""
    path = ROOT.parent / "shared" / relative
    if not path.exists():
        pytest.skip(f"the data set ../shared/{relative} is not here")
    return path
