"""Makes Python import from a copy of a workspace whatever is installed from the workspace itself.

Python runs this at its start, after it has read the `.pth` files of editable installs.
"""

import os
import sys
from importlib import machinery, util

ORIGINAL: str = os.environ.get("LH_ORIGINAL", "")
COPY: str = os.environ.get("LH_COPY", "")


def in_copy(path: str) -> str:
    """The copy's counterpart of a path in the workspace. Any other path stays."""
    real = os.path.realpath(path)
    if real == ORIGINAL or real.startswith(ORIGINAL + os.sep):
        return COPY + real[len(ORIGINAL) :]
    return path


class Redirect:
    """Corrects the answers of the import hooks that some editable installs use in place of a path."""

    def find_spec(self, name: str, path: "list[str] | None" = None, target: None = None) -> "machinery.ModuleSpec | None":
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            spec = finder.find_spec(name, path, target)
            if spec is None:
                continue
            if spec.has_location and spec.origin and in_copy(spec.origin) != spec.origin:
                return util.spec_from_file_location(name, in_copy(spec.origin))
            return spec
        return None


def run_next_sitecustomize() -> None:
    """This file hides the user's own, which must still run."""
    others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
    spec = machinery.PathFinder.find_spec("sitecustomize", others)
    if spec is not None and spec.loader is not None:
        spec.loader.exec_module(util.module_from_spec(spec))


if ORIGINAL and COPY:
    sys.path[:] = [in_copy(folder) for folder in sys.path]
    sys.meta_path.insert(0, Redirect())  # type: ignore[arg-type]
run_next_sitecustomize()
