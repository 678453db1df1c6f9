"""The old paths of modules that have moved. Users' settings files and pickles name them."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType

_MOVED = {
    "harvest.crawling": "harvest.components",
    "harvest.webfetch.dataset": "harvest.formats.dataset",
}


def current_path(path: str) -> str:
    for old, new in _MOVED.items():
        if f"{path}.".startswith(f"{old}."):
            return new + path.removeprefix(old)
    return path


class AliasImporter:
    """Gives the module itself under its old name, so that its classes exist only once."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if current_path(name) != name else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(current_path(module.__name__))
