"""Runs a pass pipeline on an MLIR file and prints the result, as mlir-opt does.

python examples/opt.py input.mlir 'builtin.module(func.func(canonicalize,cse))'
"""

import argparse
import sys

from mlir import ir
from mlir.passmanager import PassManager


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Run a pass pipeline on an MLIR file.")
    parser.add_argument("file", help="MLIR text or bytecode")
    parser.add_argument(
        "pipeline",
        nargs="?",
        default="builtin.module()",
        help="such as 'builtin.module(canonicalize)'; without one the file is only verified",
    )
    parser.add_argument("--allow-unregistered-dialect", action="store_true")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    with ir.Context() as context:
        context.allow_unregistered_dialects = arguments.allow_unregistered_dialect
        try:
            passes = PassManager.parse(arguments.pipeline)
            module = ir.Module.parseFile(arguments.file)
            passes.run(module)
        except (OSError, ValueError, ir.MLIRError) as error:
            sys.exit(str(error))
        print(module)


if __name__ == "__main__":
    main()
