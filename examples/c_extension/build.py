"""Compiles surgery.c against the C API in the installed package: ``build.py OUTPUT_FOLDER``."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from mlir._mlir_libs import get_include_dirs, get_lib_dirs


def build(folder: Path) -> None:
    includes = [*get_include_dirs(), sysconfig.get_path("include")]
    subprocess.run(
        [
            os.environ.get("CC", "cc"),
            *("-shared", "-fPIC", "-Wall"),
            *(f"-I{path}" for path in includes),
            Path(__file__).with_name("surgery.c"),
            *(f"-L{path}" for path in get_lib_dirs()),
            *(option for path in get_lib_dirs() for option in ("-Xlinker", f"-rpath={path}")),
            "-lMLIRPythonCAPI",
            *("-o", folder / f"surgery{sysconfig.get_config_var('EXT_SUFFIX')}"),
        ],
        check=True,
    )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    build(Path(sys.argv[1]))
