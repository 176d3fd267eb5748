"""Lets a prebuilt library load with a libstdc++ older than 12: ``older_wait.py NM LIBRARY``.

That release gave std::condition_variable::wait a second symbol version, which differs only in
letting a cancelled thread unwind. This makes the library ask for the first, which every libstdc++
has. patchelf cannot: it clears a symbol's version, but leaves the demand that the loader checks.
"""

import struct
import subprocess
import sys
from pathlib import Path

WAIT = "_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE"
NEWER, OLDER = "GLIBCXX_3.4.30", "GLIBCXX_3.4.11"


def elf_hash(name: str) -> bytes:
    value = 0
    for byte in name.encode():
        value = (value << 4) + byte
        value = (value ^ ((value >> 24) & 0xF0)) & 0x0FFFFFFF
    return struct.pack("=I", value)


def ask_for_older_wait(nm: str, library: Path) -> None:
    symbols = subprocess.check_output([nm, "--dynamic", "--just-symbol-name", library], text=True)
    if [name for name in symbols.split() if name.endswith(f"@{NEWER}")] != [f"{WAIT}@{NEWER}"]:
        return  # It does not wait, or needs that version for more than this.
    data = library.read_bytes()
    # A demand consists of the version's name and the hash of that name.
    for old, new in (NEWER.encode(), OLDER.encode()), (elf_hash(NEWER), elf_hash(OLDER)):
        if data.count(old) != 1:
            sys.exit(f"{library}: found {old!r} {data.count(old)} times, and expected it once")
        data = data.replace(old, new)
    library.write_bytes(data)


if __name__ == "__main__":
    ask_for_older_wait(sys.argv[1], Path(sys.argv[2]))
