"""The time to compile, save and load a network, and the memory that compiling takes.

python benchmarks/loading.py MODULE.mlir...
"""

import multiprocessing
import os
import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy  # noqa: F401  Its import is no part of loading.

import mlir.jit
from mlir import ir


def megabytes(field: str) -> float:
    found = re.search(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return int(found[1]) * 1024 / 1e6


def compile_and_save(source: Path, saved: Path) -> tuple[float, float]:
    """The seconds, and the peak of memory over that after compiling an empty function."""
    context = ir.Context()
    mlir.jit.compile(ir.Module.parse("func.func @empty() { return }", context))
    module = ir.Module.parseFile(str(source), context)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before, start = megabytes("VmRSS"), time.process_time()
    kernels = mlir.jit.compile(module)
    figures = time.process_time() - start, megabytes("VmHWM") - before
    kernels.save(saved)
    return figures


def load(saved: Path) -> float:
    start = time.process_time()
    kernels = mlir.jit.load(saved)
    seconds = time.process_time() - start
    del kernels
    return seconds


def main() -> None:
    print("| Network | File | Compiling | Its peak of memory | Loading | Loading over compiling |")
    print("|---|--:|--:|--:|--:|--:|")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads spin for a while after the import.
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as new_process,
    ):
        saved = Path(folder, "saved")
        for source in map(Path, sys.argv[1:]):
            compiling, peak = new_process.submit(compile_and_save, source, saved).result()
            loading = new_process.submit(load, saved).result()
            print(
                f"| {source.stem} | {saved.stat().st_size / 1e6:.0f} MB | {compiling:.2f} s "
                f"| {peak:.0f} MB | {loading * 1e3:.0f} ms | {loading / compiling:.1%} |"
            )


if __name__ == "__main__":
    main()
