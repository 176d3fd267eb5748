"""MLIR's own tool, which shows whether a workaround still has its cause."""

import os
import resource
import subprocess

# A sanitizer's runtime cannot start within the limits. With freed memory overwritten, a use of it
# crashes every time.
_OWN_ALLOCATOR = {
    "LD_PRELOAD": "",
    "GLIBC_TUNABLES": "glibc.malloc.perturb=165:glibc.malloc.tcache_count=0",
}


def _limit():
    resource.setrlimit(resource.RLIMIT_CPU, (2, 2))
    resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def mlir_opt(source, *options):
    return subprocess.run(
        ["mlir-opt-22", "--mlir-disable-threading", "--allow-unregistered-dialect", *options],
        input=source if isinstance(source, bytes) else source.encode(),
        capture_output=True,
        env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1", **_OWN_ALLOCATOR},
        preexec_fn=_limit,
    )


def breaks_mlir_opt(source, *options):
    """Whether it crashes, or runs out of processor time or memory.

    What a read out of bounds finds depends on the run's addresses, so it gets several runs.
    """
    return any(mlir_opt(source, *options).returncode < 0 for _ in range(10))
