import os
import subprocess
import sys
from types import SimpleNamespace

import pytest

from plugin_support import EXAMPLE, PROBE, cmake


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The build folders and libraries of the example and of the probe."""
    example, probe = (tmp_path_factory.mktemp(name) for name in ("an example", "probe"))
    for source, folder in (EXAMPLE, example), (PROBE, probe):
        done = cmake(source, folder, "-DCMAKE_CXX_FLAGS=-Werror")
        assert done.returncode == 0, done.stdout
    return SimpleNamespace(
        example=example,
        paths=[example / "python", probe / "python"],
        modular=example / "python/mlir_modular/libmlir_modular.so",
        probe=probe / "python/keel_tests/probe/libprobe.so",
    )


@pytest.fixture
def python(built, tmp_path):
    """Runs a program in `tmp_path`. It must exit cleanly and quietly."""

    def run(program, **variables):
        paths = [*built.paths, *filter(None, [os.environ.get("PYTHONPATH")])]
        done = subprocess.run(
            [sys.executable, "-X", "dev", "-c", program],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))} | variables,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    return run
