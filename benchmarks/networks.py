"""Runs, compiles and loads the networks of export_networks.py, beside onnxruntime.

python benchmarks/networks.py FOLDER [--write]
"""

import argparse
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from manual import DOCS, figures, rewrite

import mlir.jit
from jit import best_seconds
from mlir import ir

MAX_MEAN, MAX_RATIO, MAX_COMPILE_SECONDS = 1.1, 1.5, 4


class Network(NamedTuple):
    name: str
    # Seconds, with one thread and with two.
    ours: list[float]
    theirs: list[float]
    compiling: float
    loading: float
    # Megabytes.
    weights: float
    peak: float
    file: float

    @property
    def ratio(self) -> float:
        return self.ours[0] / self.theirs[0]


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
    costs = time.process_time() - start, megabytes("VmHWM") - before
    kernels.save(saved)
    return costs


def load(saved: Path) -> float:
    start = time.process_time()
    kernels = mlir.jit.load(saved)
    seconds = time.process_time() - start
    del kernels
    return seconds


def race(source: Path, saved: Path, threads: int) -> list[float]:
    import onnxruntime

    data = np.load(source.with_suffix(".npz"))
    x, expected = data["input"], data["output"]
    ours = mlir.jit.load(saved, threads=threads).main
    np.testing.assert_allclose(ours(x), expected, rtol=0, atol=1e-3 * np.abs(expected).max())
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Its threads would otherwise spin on into Keel's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(source.with_suffix(".onnx"), options)
    theirs = partial(session.run, None, {session.get_inputs()[0].name: x})
    return best_seconds([partial(ours, x), theirs], [], time.perf_counter)


def measure(source: Path) -> Network:
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as new_process,
    ):
        saved = Path(folder, "saved")
        compiling, peak = new_process.submit(compile_and_save, source, saved).result()
        loading = new_process.submit(load, saved).result()
        ours, theirs = zip(*(race(source, saved, threads) for threads in (1, 2)), strict=True)
        # The text has two digits for a byte, and little else.
        weights, file = source.stat().st_size / 2e6, saved.stat().st_size / 1e6
    return Network(source.stem, list(ours), list(theirs), compiling, loading, weights, peak, file)


def speed_row(each: Network) -> list[str]:
    times = (f"{seconds * 1e3:.1f} ms" for seconds in (each.ours[0], each.theirs[0]))
    gains = (f"{one / two:.2f}x" for one, two in (each.ours, each.theirs))
    return [each.name, *times, f"{each.ratio:.2f}", *gains]


def loading_row(each: Network) -> list[str]:
    sizes = (f"{size:.0f} MB" for size in (each.weights, each.peak, each.file))
    return [each.name, *sizes, f"{each.compiling:.2f} s", f"{each.loading * 1e3:.0f} ms"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--write", action="store_true", help="puts the tables into the manual")
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # Its threads spin for a while after the import.
    networks = [measure(source) for source in sorted(options.folder.glob("*.mlir"))]
    mean = statistics.geometric_mean(each.ratio for each in networks)

    speed = figures(
        [
            "Network",
            "Keel",
            "onnxruntime",
            "Ratio",
            "Keel's gain from a second thread",
            "onnxruntime's",
        ],
        [*map(speed_row, networks), ["**Geometric mean**", "", "", f"**{mean:.2f}**", "", ""]],
    )
    loading = figures(
        ["Network", "Weights", "Memory to compile", "File", "Compiling", "Loading"],
        map(loading_row, networks),
    )
    if options.write:
        rewrite(DOCS / "networks.md", {"speed": speed})
        rewrite(DOCS / "saving-kernels.md", {"loading": loading})
    missed = [
        each.name
        for each in networks
        if each.ratio > MAX_RATIO or not 10 * each.loading < each.compiling < MAX_COMPILE_SECONDS
    ]
    if missed or mean > MAX_MEAN:
        sys.exit("Goals missed: " + ("; ".join(missed) or "the mean"))


if __name__ == "__main__":
    main()
