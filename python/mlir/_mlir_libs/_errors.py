"""The exception that carries MLIR's diagnostics."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping, Sequence
    from typing import Any, Self

    from ._mlir.ir import DiagnosticInfo, Location


class MLIRError(Exception):
    """A failure inside MLIR: ``message`` says what failed, and ``error_diagnostics`` why."""

    failed_pass: str | None = None
    """The name of the pass, if one made a pipeline fail."""
    _closing_lines: Sequence[str] = ()

    def __init__(self, message: str, error_diagnostics: Sequence[DiagnosticInfo] = ()) -> None:
        super().__init__(message, error_diagnostics)
        self.message = message
        self.error_diagnostics = error_diagnostics

    @classmethod
    def at(cls, location: Location, message: str) -> Self:
        """An error of your own about ``location``, to raise."""
        from ._mlir.ir import DiagnosticInfo, Location

        if not isinstance(location, Location):
            raise TypeError(f"MLIRError.at: location must be a Location, not {location!r}")
        heard: list[DiagnosticInfo] = []

        def hear(diagnostic: Any) -> bool:
            heard.append(DiagnosticInfo(diagnostic))
            return True

        with location.context.attach_diagnostic_handler(hear):
            location.emit_error(message)
        return cls("Invalid program", heard)

    def format(self, sources: Mapping[Any, str]) -> str:
        """The diagnostics, each with its line of ``sources``, which maps file names to texts."""
        from ._source_report import report

        return report(self.error_diagnostics, sources) or self.message

    def __str__(self) -> str:
        lines = [self.message + (":" if self.error_diagnostics else "")]
        for error in self.error_diagnostics:
            lines.append(_describe("error", error))
            lines.extend(_python_source(error.location))
            lines.extend(_describe(" note", note) for note in error.notes)
        return "\n".join([*lines, *self._closing_lines])

    def __reduce__(self) -> tuple[object, ...]:
        # Diagnostics belong to a context, so another process gets them as text.
        kept = {name: vars(self)[name] for name in vars(self).keys() & {"failed_pass", "__notes__"}}
        return type(self), (str(self),), kept


def name_missing_dialect(error: BaseException, source: bytes) -> None:
    """MLIR's parser does not say which dialect it lacks when the op is in generic form."""
    if not isinstance(error, MLIRError) or not error.error_diagnostics:
        return
    first = error.error_diagnostics[0]
    if first.message.startswith("operation being parsed with an unregistered dialect"):
        place: Any = first.location
        line = source.split(b"\n", place.start_line)[place.start_line - 1]
        # The error is at the token after the op's name.
        pieces = line[: place.start_col - 1].decode(errors="replace").split('"')
        if len(pieces) > 2:
            name = pieces[-2]
            error._closing_lines = [
                f"'{name}' is of the dialect '{name.partition('.')[0]}', which this context does "
                "not have. With allow_unregistered_dialects it can be read, but not compiled."
            ]


def _describe(label: str, diagnostic: DiagnosticInfo) -> str:
    place = str(diagnostic.location).removeprefix("loc(").removesuffix(")")
    return f"{label}: {place}: " + diagnostic.message.replace("\n", "\n  ")


def _python_source(location: Location) -> Iterator[str]:
    """The line of Python that ``location`` points at, if it points at one."""
    import linecache

    from ._source_report import call_stack

    place = next(call_stack(location), None)
    if place and place.filename.endswith((".py", ">")) and "\0" not in place.filename:
        line = linecache.getline(place.filename, place.start_line).strip()
        if line:
            yield "    " + line
