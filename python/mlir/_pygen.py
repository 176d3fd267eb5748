"""The mlir-pygen command. The program itself lies beside the .td files that it searches."""

import os
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "_mlir_libs", "mlir-pygen")
    os.execv(program, ["mlir-pygen", *sys.argv[1:]])
