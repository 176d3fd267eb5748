"""MLIR's own tool, which shows whether a workaround still has its cause."""

import os
import resource
import subprocess


def _limit():
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def mlir_opt(source, *options):
    return subprocess.run(
        ["mlir-opt-22", "--mlir-disable-threading", "--allow-unregistered-dialect", *options],
        input=source if isinstance(source, bytes) else source.encode(),
        capture_output=True,
        env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
        preexec_fn=_limit,
    )


def breaks_mlir_opt(source, *options):
    """Whether it crashes, or runs out of processor time or memory."""
    return mlir_opt(source, *options).returncode < 0
