"""Runs a Grid program. From the examples folder: python -m grid grid/attention.grid"""

import argparse
import sys
from pathlib import Path

import numpy as np

import mlir.jit
from mlir import ir

from .compiler import STAGES, translate

parser = argparse.ArgumentParser("grid", description="Compile a Grid program and run its main.")
parser.add_argument("program", type=Path)
parser.add_argument("inputs", type=Path, nargs="*", help="a CSV file for each argument of main")
parser.add_argument("--show", choices=STAGES, help="print the IR after this stage instead")
options, source = parser.parse_args(), ""

try:
    source = options.program.read_text(encoding="utf-8-sig")
    inputs = [np.loadtxt(p, delimiter=",", ndmin=2, encoding="utf-8-sig") for p in options.inputs]
    shapes = [each.shape for each in inputs]
    module = translate(source, str(options.program), shapes, options.show or "lowered")
    print(module if options.show else mlir.jit.compile(module).main(*inputs))
except ir.MLIRError as error:
    sys.exit(error.format({options.program: source}))
except (OSError, ValueError) as error:
    sys.exit(str(error))
