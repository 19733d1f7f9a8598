import pkgutil
from importlib import import_module
from typing import Any


def collect(package: str, name: str) -> list[Any]:
    """Return what each module of a package has under this name, by the modules' names."""
    found = pkgutil.iter_modules(import_module(package).__path__)
    return [
        getattr(import_module(f"{package}.{module.name}"), name) for module in found if module.name[0] != "_"
    ]
