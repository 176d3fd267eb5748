"""Puts measured figures into the manual."""

from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def rewrite(path: Path, sections: dict[str, str]) -> None:
    """Puts each text between the comment that names it and the next `<!-- end -->`."""
    page = path.read_text(encoding="utf-8")
    for name, text in sections.items():
        before, opening, rest = page.partition(f"<!-- {name} -->")
        page = before + opening + text + rest[rest.index("<!-- end -->") :]
    path.write_text(page, encoding="utf-8")


def figures(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """A table of names and then numbers. Its rows are printed as they come."""
    lines = ["| " + " | ".join(heading) + " |", "|---|" + "--:|" * (len(heading) - 1)]
    print("", *lines, sep="\n")
    for row in rows:
        lines.append("| " + " | ".join(row) + " |")
        print(lines[-1], flush=True)
    return "\n" + "\n".join(lines) + "\n"
