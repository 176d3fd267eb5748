"""Lists where the shape of Keel's package differs from upstream's: ``compare_package.py PYTHON``.

PYTHON is an interpreter whose ``mlir`` is upstream's release 22. Both packages are only imported
and introspected. This compares their modules and, in each, the names, what ``import *`` brings,
and the base and members of each class. The exit status is 1 if anything differs unexpectedly.
"""

import argparse
import importlib
import json
import multiprocessing
import re
import subprocess
import sys
import types
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Description = dict[str, Any]

# The differences that docs/compatibility.md lists.
EXPECTED = re.compile(
    r"""
    # How upstream starts up, and how its OpDSL keeps state and builds bodies.
      mlir\._mlir_libs\ (lacks|does\ not\ export)\ .*
    | mlir\._mlir_libs\._mlir\ lacks\ [TU]
    | .*\.lang\.dsl\ lacks\ _CONTEXT
    | .*\.lang\.emitter\ lacks\ (_BodyBuilder|_add_type_mapping|_infer_structured_outs)
    | .*\ lacks\ (_get_scalar_map|_normalize_affine_map)
    # An extension's ops are there once its module has been imported.
    | mlir\.dialects\.transform.*\._Dialect\ lacks\ .*
    # PyYAML loads on first use, so its class is no base.
    | .*\ lacks\ (_YAMLObject|add_representer|yaml_dumper|yaml_loader)
    | .*\.YAMLObject\ derives\ from\ object,\ not\ YAMLObject
    | .*\ derives\ from\ PDLType,\ not\ Type
    | .*\.Context\ derives\ from\ _Context,\ not\ Context
    """,
    re.VERBOSE,
)


def module_names() -> list[str]:
    """From file names, because `pkgutil` passes over namespace packages."""
    names = set()
    for folder in map(Path, importlib.import_module("mlir").__path__):
        for file in folder.rglob("*"):
            stem, _, suffix = file.name.partition(".")
            if suffix == "py" or (suffix.endswith("so") and stem.startswith("_mlir")):
                parts = ("mlir", *file.parent.relative_to(folder).parts, stem)
                names.add(".".join(parts).removesuffix(".__init__"))
    return sorted(names)


def plain_names(scope: object) -> list[str]:
    return [name for name in dir(scope) if not (name.startswith("__") and name.endswith("__"))]


def describe_value(value: object) -> Description:
    if isinstance(value, types.ModuleType):
        return {"kind": "module"}
    if isinstance(value, type) and value.__module__.startswith("mlir.") and value.__base__:
        return {"kind": "class", "base": value.__base__.__name__, "members": plain_names(value)}
    return {"kind": "object"}


def describe_module(name: str) -> Description:
    module = importlib.import_module(name)
    starred: dict[str, object] = {}
    exec(f"from {name} import *", starred)
    return {
        "names": {each: describe_value(getattr(module, each)) for each in plain_names(module)},
        "starred": list(starred),
    }


def describe_package() -> Description:
    """Each module in a process of its own, since some of upstream's cannot share one."""
    importlib.import_module("mlir.ir")
    names = module_names()
    with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
        return dict(zip(names, pool.map(describe_module, names, chunksize=1), strict=True))


def class_differences(name: str, theirs: Description, ours: Description) -> Iterator[str]:
    if theirs["base"] not in (ours["base"], "object"):
        yield f"{name} derives from {ours['base']}, not {theirs['base']}"
    for member in theirs["members"]:
        if member not in ours["members"]:
            yield f"{name} lacks {member}"


def module_differences(module: str, theirs: Description, ours: Description) -> Iterator[str]:
    for name, value in theirs["names"].items():
        found = ours["names"].get(name)
        if found is None:
            yield f"{module} lacks {name}"
        elif name in theirs["starred"] and name not in ours["starred"]:
            yield f"{module} does not export {name}"
        elif value["kind"] not in (found["kind"], "object"):
            yield f"{module}.{name} is no {value['kind']}"
        elif value["kind"] == "class":
            yield from class_differences(f"{module}.{name}", value, found)


def differences(theirs: Description, ours: Description) -> Iterator[str]:
    for module, description in theirs.items():
        if module in ours:
            yield from module_differences(module, description, ours[module])
        else:
            yield f"there is no {module}"


def describe_with(python: str) -> Description:
    command = [python, __file__, "--describe"]
    description: Description = json.loads(subprocess.check_output(command))
    return description


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    choice = parser.add_mutually_exclusive_group(required=True)
    choice.add_argument("python", nargs="?", help="the interpreter that has upstream's package")
    choice.add_argument("--describe", action="store_true", help="print this one's package as JSON")
    arguments = parser.parse_args()
    if arguments.describe:
        sys.tracebacklimit = 0  # Upstream is a black box.
        json.dump(describe_package(), sys.stdout)
        return 0

    theirs = describe_with(arguments.python)
    found = list(differences(theirs, describe_with(sys.executable)))
    unexpected = [line for line in found if not EXPECTED.fullmatch(line)]
    print(*unexpected, sep="\n")
    names = sum(len(module["names"]) for module in theirs.values())
    print(f"{len(theirs)} modules, {names} names: {len(unexpected)} unexpected differences")
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main())
