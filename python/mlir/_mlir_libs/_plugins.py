"""Finds the plug-ins that installed distributions name as entry points."""

from __future__ import annotations

import os
import sys

GROUP = "mlir.plugins"

# What a pickle imports in order to have a plug-in's dialect.
module_of_dialect: dict[str, str] = {}
_has_imported = False


def _modules_in(entry_points: str) -> list[str]:
    modules, section = [], ""
    for line in map(str.strip, entry_points.splitlines()):
        if line.startswith("["):
            section = line.strip("[] ")
        elif section == GROUP and "=" in line and not line.startswith("#"):
            # The value is `module:attribute [extras]`, and only its first part is needed.
            modules.append(line.partition("=")[2].replace("[", ":").partition(":")[0].strip())
    return modules


def _installed_modules() -> list[str]:
    """Just importing importlib.metadata would take about as long as all of our start-up."""
    modules = []
    for folder in sys.path:
        try:
            names = [name for name in os.listdir(folder or ".") if name.endswith("-info")]
        except (OSError, TypeError, ValueError):
            continue
        for name in sorted(names):
            path = f"{folder or '.'}/{name}/entry_points.txt"
            if os.access(path, os.R_OK):
                with open(path, "rb", buffering=0) as file:
                    text = file.read()
                if GROUP.encode() in text:
                    modules += _modules_in(text.decode("utf-8-sig", "replace"))
    return list(dict.fromkeys(modules))


def import_installed() -> None:
    """Imports each of them, once. One that fails must not take other programs with it."""
    global _has_imported
    if _has_imported:
        return
    failures = {}
    # A second thread gets here too, and waits in the import for the first.
    for module in _installed_modules():
        try:
            __import__(module)
        except Exception as error:
            failures[module] = f"{type(error).__name__}: {error}"
    _has_imported = True
    for module, failure in failures.items():
        import warnings

        warnings.warn(f"skipped the MLIR plug-in {module}. {failure}", RuntimeWarning, stacklevel=3)
