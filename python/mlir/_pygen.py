"""The mlir-pygen command. The program itself lies beside the .td files that it searches."""

import os
import sys

PROGRAM = os.path.join(os.path.dirname(__file__), "_mlir_libs", "mlir-pygen")


def main() -> None:
    os.execv(PROGRAM, ["mlir-pygen", *sys.argv[1:]])
