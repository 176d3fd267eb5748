"""Links a plug-in against Keel: ``link.py LLVM_BIN KEEL_LIBRARY LINK_COMMAND...``.

Keel exports MLIR's C++ symbols only under names of its own, which no other copy of LLVM in the
process can answer to. This runs the link once to learn which of them the plug-in needs, and again
to have it import them.
"""

import base64
import hashlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
# What the linker's --wrap puts before the name that it asks for.
WRAP = "__wrap_"
# Every Keel has a library of this name, which leads to the one for its version of Python.
SONAME = "libkeel_plugins.so"


class Symbol(NamedTuple):
    name: str
    kind: str
    binding: str
    visibility: str
    is_defined: bool


def exported_name(symbol: str) -> str:
    """Keel's name for `symbol`. It fits in the place of the one that --wrap asks for."""
    digest = base64.b64encode(hashlib.sha256(symbol.encode()).digest(), b"_.").decode()
    return f"keel_{digest}"[: min(16, len(WRAP + symbol))]


def symbols_in(listing: str) -> Iterator[Symbol]:
    """Reads a symbol table as llvm-readelf prints it."""
    row = r"^ *\d+: \w+ +\w+ (?!SECTION|FILE)(\w+) +(\w+) +(\w+) +(\w+) ([^@\s]+)"
    for kind, binding, visibility, section, name in re.findall(row, listing, re.MULTILINE):
        yield Symbol(name, kind, binding, visibility, section != "UND")


def is_import(symbol: Symbol) -> bool:
    """Whether a plug-in takes from Keel a symbol that Keel exports."""
    if not symbol.is_defined:
        return True
    if symbol.binding == "GLOBAL":
        sys.exit(f"a plug-in must not link MLIR's libraries, but it has its own {symbol.name}")
    if symbol.kind != "OBJECT":
        return False
    # MLIR tells some TypeIDs, effects and resources by the address of a variable in a header.
    if symbol.binding == "LOCAL" and symbol.name.startswith("_ZZ"):
        sys.exit(
            f"a plug-in must share {symbol.name} with MLIR, so compile all its code that uses "
            "MLIR without -fvisibility=hidden"
        )
    return symbol.binding == "WEAK"


def run(*command: str | Path) -> None:
    if status := subprocess.call(command):
        sys.exit(status)


def find_imports(readelf: Path, keel: Path, library: Path) -> list[str]:
    listing = subprocess.check_output([readelf, "--dynamic", "--symbols", library], text=True)
    if needed := re.search(r"Shared library: \[(lib(MLIR|LLVM).*)\]", listing):
        sys.exit(f"a plug-in must not link MLIR's libraries, but it needs {needed[1]}")
    exports = set(subprocess.check_output([readelf, "--dyn-syms", keel], text=True).split())
    shared = (each for each in symbols_in(listing) if exported_name(each.name) in exports)
    return sorted({each.name for each in shared if is_import(each)})


def rename_imports(library: Path, imports: list[str]) -> None:
    """No hash table holds an import's name, so it can be overwritten where it is."""
    renamed = {(WRAP + name).encode(): exported_name(name).encode() for name in imports}
    library.write_bytes(
        re.sub(
            b"(?<=\0)" + WRAP.encode() + b"[^\0]+",
            lambda found: renamed.get(found[0], found[0]).ljust(len(found[0]), b"\0"),
            library.read_bytes(),
        )
    )


def link(llvm_bin: Path, keel: Path, command: list[str]) -> None:
    library = Path(command[command.index("-o") + 1])
    # These files stay, since CMake may learn from the linker that the library depends on them.
    scratch = Path("CMakeFiles", f"{library.name}.dir")
    scratch.mkdir(parents=True, exist_ok=True)
    trial, stand_in = scratch / "trial.so", scratch / SONAME
    script, options = scratch / "imports.ld", scratch / "options"

    unstripped = [word for word in command if word not in ("-s", "-Wl,-s", "-Wl,--strip-all")]
    run(*unstripped, "-Wl,-z,undefs", "-o", trial)
    imports = find_imports(llvm_bin / "llvm-readelf", keel, trial)

    # With this in Keel's place, the linker itself reports whatever else is undefined.
    script.write_text("".join(f'"{WRAP}{name}" = 1;\n' for name in imports))
    run(llvm_bin / "ld.lld", "-melf_x86_64", "-shared", "-soname", SONAME, script, "-o", stand_in)
    options.write_text("".join(f"-Wl,--wrap={name}\n" for name in imports))
    run(*command, f"@{options}", stand_in, HERE / "plugin.ld", "-Wl,-z,defs,-Bsymbolic")
    rename_imports(library, imports)


if __name__ == "__main__":
    link(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
