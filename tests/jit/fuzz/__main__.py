import argparse
import faulthandler
import sys
import traceback

from mlir import ir

from . import check

parser = argparse.ArgumentParser(description="Checks random programs against their references.")
parser.add_argument("count", type=int)
parser.add_argument("first_seed", type=int, nargs="?", default=0)
options = parser.parse_args()
faulthandler.enable()

failures = 0
with ir.Context():
    for seed in range(options.first_seed, options.first_seed + options.count):
        print(seed, end="\r", file=sys.stderr, flush=True)
        try:
            check(seed)
        except Exception as error:
            failures += 1
            print(f"seed {seed}:", *traceback.format_exception_only(error), flush=True)
print(f"{options.count - failures} of {options.count} programs agree")
sys.exit(failures > 0)
