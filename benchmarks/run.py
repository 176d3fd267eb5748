"""Measures Keel beside its peers, and rewrites the figures of the README and docs/performance.md.

`make bench` runs it with the peer's Python: ``run.py KEEL_PYTHON FLOOR_PROGRAM PEERS_FOLDER``.
"""

import json
import os
import platform
import re
import statistics
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from manual import rewrite

HERE = Path(__file__).parent
PAGE = HERE.parent / "docs" / "performance.md"
README = HERE.parent / "README.md"
CHART = HERE.parent / "docs" / "images" / "speedups.svg"

SIZE, ROUNDS = 20_000, 3
API = [
    *("build_values", "build_ops_from_ops", "build_loops", "build_cfg"),
    *("types_and_attributes", "walk", "follow_operands", "move_and_erase"),
]
DIALECTS = ["build_memref", "build_vector", "build_math", "build_tensor", "build_llvm"]
INSIDE_MLIR = ["parse", "print_text", "bytecode", "canonicalize", "canonicalize_with_handles"]
INSIDE_MLIR += ["canonicalize_edited", "canonicalize_each_function", "dense_attribute"]

# For each workload, the time of Keel and then that of each peer.
Times = dict[str, list[float]]

START_UP = """
import time
start = time.perf_counter()
from mlir import ir
from mlir.dialects import arith, func, linalg, scf
with ir.Context(), ir.Location.unknown():
    arith.ConstantOp(ir.IndexType.get(), 1)
print(time.perf_counter() - start)
"""

HOLD_HANDLES = """
import runpy, sys
sys.argv[1:] = "{package}", "2"
workloads = runpy.run_path({path!r})
with workloads["new_context"](), workloads["ir"].Location.unknown():
    steps = workloads["build_values"](1_000_000)
    next(steps)
    handles = list(next(steps).body.operations[0].regions[0].blocks[0])
"""


@dataclass
class Implementation:
    python: str
    package: str

    def run(self, size: int, names: list[str]) -> tuple[dict[str, Any], int]:
        return execute(self.python, HERE / "workloads.py", self.package, str(size), *names)

    def workloads(self, names: list[str]) -> Any:
        return self.run(SIZE, names)[0]

    def everyday(self) -> Any:
        return execute(self.python, HERE / "everyday.py")[0]


def execute(*command: str | Path) -> tuple[Any, int]:
    """What a command prints, as JSON, and its peak memory in bytes."""
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        output = process.stdout.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode:
        sys.exit(f"{command[1]} failed")
    return json.loads(output or "null"), usage.ru_maxrss * 1024


def compare(*runs: Callable[[], dict[str, Any]]) -> Times:
    """The best times of Keel and its peers, from rounds in which they take turns."""
    rounds = [[run() for run in runs] for _ in range(ROUNDS)]
    names = list(rounds[0][0])
    if different := [name for name in names if len({run[name]["digest"] for run in rounds[0]}) > 1]:
        sys.exit(f"the results differ: {different}")
    return {
        name: [
            min(result[name]["ns"] for result in results) for results in zip(*rounds, strict=True)
        ]
        for name in names
    }


def speed_up(times: Times, names: Iterable[str], peer: int = 1) -> float:
    return statistics.geometric_mean(times[name][peer] / times[name][0] for name in names)


def table(header: list[str], rows: list[list[str]]) -> str:
    rule = ["---", *["---:"] * (len(header) - 1)]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])


def speed_table(times: Times, xdsl: dict[str, Any], floor: float) -> str:
    def beside(name: str, peer: int) -> list[str]:
        digits = 2 if name in INSIDE_MLIR else 1
        return [f"{times[name][peer]:,.0f}", f"{speed_up(times, [name], peer):.{digits}f}x"]

    rows = [
        [
            f"`{name}`",
            f"{times[name][0]:,.0f}",
            *beside(name, 1),
            *beside(name, 2),
            f"{xdsl[name]['ns']:,.0f}" if name in xdsl else "",
            f"{floor:,.0f}" if name == "build_values" else "",
        ]
        for name in times
    ]
    upstream, jaxlib = (f"**{speed_up(times, API, peer):.1f}x**" for peer in (1, 2))
    rows.insert(len(API), ["**Geometric mean of the above**", "", "", upstream, "", jaxlib, "", ""])
    peers = ["Upstream 22", "Speed-up", "jaxlib", "Speed-up", "xDSL", "C++"]
    return table(["ns an item", "Keel", *peers], rows)


def everyday_table(times: Times) -> str:
    rows = [
        [f"`{name}`", f"{ours:,.0f}", f"{theirs:,.0f}", f"{theirs / ours:.1f}x"]
        for name, (ours, theirs) in times.items()
    ]
    rows.append(["**Geometric mean**", "", "", f"**{speed_up(times, times):.1f}x**"])
    return table(["ns an item", "Keel", "Upstream 22", "Speed-up"], rows)


def headline(times: Times, everyday: Times) -> str:
    both = {name: times[name] for name in API} | everyday
    least = min(both, key=lambda name: speed_up(both, [name]))
    text = (
        f"Beside upstream 22, {len(API)} workloads that build and walk IR are "
        f"{speed_up(times, API):.1f}x as fast in the geometric mean, and {len(everyday)} other "
        f"everyday ones {speed_up(everyday, everyday):.1f}x. The least of them all, `{least}`, is "
        f"{speed_up(both, [least]):.1f}x."
    )
    return "\n  ".join(textwrap.wrap(text, 88))


def least_of(script: str, *runs: tuple[str, str]) -> list[dict[str, float]]:
    """The best figures of a script for each Python and argument, which take turns."""
    rounds = [
        [execute(python, HERE / script, argument)[0] for python, argument in runs]
        for _ in range(ROUNDS)
    ]
    return [
        {name: min(each[name] for each in results) for name in results[0]}
        for results in zip(*rounds, strict=True)
    ]


def own_dialect_table(keel: Implementation) -> str:
    ours = [(keel.python, origin) for origin in ("builtin", "classes", "tablegen")]
    theirs = [(sys.executable, origin) for origin in ("torch_mlir", "xdsl")]
    columns = least_of("own_dialect.py", *ours, *theirs)
    rows = [
        [f"`{name}`", *(f"{column[name]:,.0f}" if name in column else "" for column in columns)]
        for name in columns[0]
    ]
    return table(["ns an op", "Built in", "From classes", "From .td", "Upstream", "xDSL"], rows)


def conversion_table(keel: Implementation) -> str:
    ours, theirs = least_of("conversion.py", (keel.python, "mlir"), (sys.executable, "torch_mlir"))
    rows = [
        [name, f"{time:,.0f}", f"{theirs[name]:,.0f}", f"{theirs[name] / time:.1f}x"]
        for name, time in ours.items()
    ]
    return table(["ns an op", "Keel", "Upstream", "Speed-up"], rows)


def scaling_table(keel: Implementation) -> str:
    sizes, rows = (100_000, 1_000_000), []
    for name in [*API, *DIALECTS, "index_ops"]:
        idle = keel.run(8, [name])[1]
        runs = [keel.run(size, [name]) for size in sizes]
        times = [result[name]["ns"] for result, _ in runs]
        memory = [max(peak - idle, 0) / size for (_, peak), size in zip(runs, sizes, strict=True)]
        rows.append([f"`{name}`", *(f"{figure:,.0f}" for figure in times + memory)])
    return table(["For one op", "ns at 100k", "ns at 1M", "Bytes at 100k", "Bytes at 1M"], rows)


def footprint_table(keel: Implementation, peer: Implementation, upstream19: Path) -> str:
    def start_up(python: str | Path) -> str:
        return f"{min(execute(python, '-c', START_UP)[0] for _ in range(15)) * 1e3:.0f} ms"

    def peak(each: Implementation) -> str:
        program = HOLD_HANDLES.format(package=each.package, path=str(HERE / "workloads.py"))
        return f"{execute(each.python, '-c', program)[1] / 1e6:.0f} MB"

    names = ["build_at_python_lines", "build_values"]
    runs = [keel.workloads(names) for _ in range(ROUNDS)]
    at_lines, fixed = (min(run[name]["ns"] for run in runs) for name in names)
    old = start_up(upstream19) if upstream19.exists() else "not measured"
    rows = [
        ["Start-up (upstream is release 19)", start_up(keel.python), old],
        ["Peak memory with a handle to each of 1M ops", peak(keel), peak(peer)],
        ["Building with no `Location`, against a fixed one", f"{at_lines / fixed:.2f}x", "raises"],
    ]
    return table(["", "Keel", "Upstream"], rows)


def draw(times: Times) -> None:
    plt.rcParams.update({"svg.hashsalt": "keel", "svg.fonttype": "none"})
    figure, axes = plt.subplots(figsize=(7.5, 5.5), layout="constrained")
    ratios = [speed_up(times, [name]) for name in times]
    colors = ["#8c959f" if name in INSIDE_MLIR else "#0969da" for name in times]
    axes.bar_label(axes.barh(list(times), ratios, color=colors), fmt="%.1fx", padding=3)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.invert_yaxis()
    axes.margins(x=0.08, y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_xlabel("Times as fast as upstream 22 (grey: the time is spent inside MLIR)")
    CHART.parent.mkdir(exist_ok=True)
    figure.savefig(CHART, metadata={"Date": None, "Creator": None})


def machine() -> str:
    model = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"Measured on {len(model)} cores of an {model[0]}, with Python {platform.python_version()}."
    )


def main(keel_python: str, floor: str, peers: str) -> None:
    keel, jaxlib = (
        Implementation(keel_python, "mlir"),
        Implementation(sys.executable, "jaxlib.mlir"),
    )
    upstream = Implementation(str(Path(peers, "upstream22", "bin", "python")), "mlir")
    names = API + DIALECTS + INSIDE_MLIR
    times = compare(*(partial(each.workloads, names) for each in (keel, upstream, jaxlib)))
    everyday = compare(keel.everyday, upstream.everyday)
    xdsl = execute(sys.executable, HERE / "xdsl_workloads.py", str(SIZE))[0]
    sections = {
        "machine": machine(),
        "speed": speed_table(times, xdsl, min(execute(floor)[0] for _ in range(ROUNDS))),
        "everyday": everyday_table(everyday),
        "own dialect": own_dialect_table(keel),
        "conversion": conversion_table(keel),
        "scaling": scaling_table(keel),
        "footprint": footprint_table(keel, jaxlib, Path(peers, "upstream19", "bin", "python")),
    }
    draw(times)
    print(*sections.values(), sep="\n\n")
    rewrite(PAGE, {name: f"\n{text}\n" for name, text in sections.items()})
    rewrite(README, {"headline": headline(times, everyday)})


if __name__ == "__main__":
    main(*sys.argv[1:])
