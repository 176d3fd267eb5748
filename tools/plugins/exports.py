"""Writes the linker script that gives plug-ins MLIR's C++ API under Keel's own names."""

import argparse
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from link import exported_name, symbols_in

# One needs libz3, and the other adds an option to every command line.
LEFT_OUT = ("Z3Solver.cpp.o", "PluginLoader.cpp.o")


def api_of(readelf: str, archive: str) -> Iterator[str]:
    """What a shared library made of `archive` would export, but for the C++ library's templates."""
    listing = subprocess.check_output([readelf, "--symbols", archive], text=True)
    for member in listing.split("\nFile: ")[1:]:
        if member.partition(")\n")[0].endswith(LEFT_OUT):
            continue
        for name, kind, binding, visibility, is_defined in symbols_in(member):
            is_api = binding == "GLOBAL" or (binding == "WEAK" and re.search("4mlir|4llvm", name))
            if is_api and is_defined and visibility == "DEFAULT" and kind != "TLS":
                yield name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--readelf", required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--archives", nargs="+", required=True)
    parser.add_argument("--substitutes", nargs="+", required=True, metavar="SYMBOL=DEFINITION")
    options = parser.parse_args()

    definitions = {
        name: name for archive in options.archives for name in api_of(options.readelf, archive)
    }
    definitions.update(pair.split("=") for pair in options.substitutes)
    exports = {exported_name(name): definition for name, definition in definitions.items()}
    if len(exports) != len(definitions):
        raise SystemExit("two symbols have the same exported name")
    aliases = "".join(f'"{name}" = "{to}";\n' for name, to in exports.items())
    # Outside a section, lld would search all these lines once for each of its inputs.
    options.output.write_text(f"SECTIONS {{ .keel : {{\n{aliases}}} }} INSERT AFTER .rodata;\n")


if __name__ == "__main__":
    main()
