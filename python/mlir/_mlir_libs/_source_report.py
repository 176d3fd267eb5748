"""Diagnostics as a compiler shows them to its users: each under a line of their program."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ._mlir.ir import DiagnosticInfo, FileLineColLoc

# MLIR adds this note to errors about an op. The program's author has never seen the IR.
_PRINTED_OP = "see current operation"


def report(errors: Iterable[DiagnosticInfo], sources: Mapping[Any, str]) -> str:
    lines = {
        str(name): re.split("\r\n?|\n", text.removeprefix("\ufeff"))
        for name, text in sources.items()
    }
    return "\n".join(
        line
        for error in errors
        for each in (error, *error.notes)
        if not each.message.startswith(_PRINTED_OP)
        for line in _show(each, lines)
    )


def _show(diagnostic: DiagnosticInfo, lines: Mapping[str, list[str]]) -> Iterator[str]:
    text = f"{diagnostic.severity.name.lower()}: {diagnostic.message}"
    places = list(call_stack(diagnostic.location))
    if not places:
        yield text
    for place in places:
        yield f"{place.filename}:{place.start_line}:{place.start_col}: {text}"
        text = "note: called from here"
        source = lines.get(place.filename, [])
        if 0 < place.start_line <= len(source):
            line = source[place.start_line - 1]
            yield line
            if place.start_col:
                before = line.encode(errors="replace")[: place.start_col - 1]
                yield re.sub(r"[^\t]", " ", before.decode(errors="ignore")) + "^"


def call_stack(location: Any) -> Iterator[FileLineColLoc]:
    """The places in files, innermost first. The first of fused locations stands for them all."""
    pending = [location]
    while pending:
        location = pending.pop()
        if location.is_a_callsite():
            pending += location.caller, location.callee
        elif location.is_a_name():
            pending.append(location.child_loc)
        elif location.is_a_fused():
            for places in map(call_stack, location.locations):
                if first := next(places, None):
                    yield first
                    yield from places
                    break
        elif location.is_a_file():
            yield location
