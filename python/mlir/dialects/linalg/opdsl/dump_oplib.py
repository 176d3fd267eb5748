"""Prints the OpDSL definitions in Python modules as YAML for mlir-linalg-ods-yaml-gen."""

import argparse
import importlib
from importlib.machinery import SourceFileLoader as _SourceFileLoader
from types import ModuleType as _ModuleType

from .lang import *
from .lang import LinalgOpConfig, LinalgOpDef, yaml_dump_all


def create_arg_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", help="names of modules to import")
    parser.add_argument("--file", nargs="*", default=[], help="paths of Python files to run")
    parser.add_argument("--format", choices=("yaml", "repr"), default="yaml")
    return parser


def load_module_from_file(module_name: str, file_path: str) -> _ModuleType:
    module = _ModuleType(module_name)
    module.__file__ = file_path
    _SourceFileLoader(module_name, file_path).exec_module(module)
    return module


def main(args: argparse.Namespace) -> None:
    namespaces = [vars(importlib.import_module(name, __package__)) for name in args.modules]
    namespaces += [vars(load_module_from_file("_opdsl_library", path)) for path in args.file]
    configs = [
        config
        for namespace in namespaces
        for value in namespace.values()
        if isinstance(getattr(value, "op_def", None), LinalgOpDef)
        for config in LinalgOpConfig.from_linalg_op_def(value.op_def)
    ]
    if not configs:
        raise SystemExit("dump_oplib: the given modules and files define no op in OpDSL")
    print(yaml_dump_all(configs) if args.format == "yaml" else "\n".join(map(repr, configs)))


if __name__ == "__main__":
    main(create_arg_parser().parse_args())
