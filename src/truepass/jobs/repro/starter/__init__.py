"""The scenario that `truepass repro new` writes."""

import os
from pathlib import Path

from truepass.core.errors import TruepassError


def write_starter(folder: Path) -> list[str]:
    """Returns the names of its files."""
    templates = sorted(Path(__file__).parent.glob("*.txt"))
    in_the_way = [folder / template.stem for template in templates]
    in_the_way += (path for path in (folder, *folder.parents) if not path.is_dir())
    if taken := next(filter(os.path.lexists, in_the_way), None):
        raise TruepassError(f"{taken} exists already", "name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    for template in templates:
        (folder / template.stem).write_bytes(template.read_bytes())
    return [template.stem for template in templates]
