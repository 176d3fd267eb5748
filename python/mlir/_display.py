"""Highlighted IR and rendered graphs. The display methods of mlir.ir import this on first use."""

import html
import re
import shutil
import subprocess

from .ir import Operation

MAX_ELEMENTS = 16
MAX_RESOURCE_LENGTH = 64
MAX_STRING_LENGTH = 200
MAX_LINE_LENGTH = 1000
MAX_LINES = 2000

# A notebook draws whatever a cell returns, so that must not take long.
MAX_EDGES_AND_NODES = 1500
MAX_SECONDS = 10

# The first that matches wins. A plain word is matched so that nothing inside it is.
_TOKEN = re.compile(
    r"""
      (?P<string> "(?:[^"\\]|\\.)*"? )
    | (?P<comment> //.* )
    | (?P<value> %[\w$.#-]+ )
    | (?P<symbol> [@^][\w$.-]* )
    | (?P<attribute> \#[\w$.]+ )
    | (?P<type> ![\w$.]+
        | (?:[su]?i\d+|[bt]?f\d+\w*|index|none|tensor|memref|vector|complex|tuple)(?![\w.]) )
    | (?P<number> 0x[0-9A-Fa-f]+ | \d+(?:\.\d*(?:[eE][-+]?\d+)?)? | (?:true|false)\b )
    | (?P<op> [A-Za-z_]\w*\.[\w$.]+ | (?:module|return|call)\b )
    | (?<=[\d?*\]])x
    | [A-Za-z_]\w*
    | [^\w\s]
    """,
    re.VERBOSE,
)

# Inline, since notebooks drop style sheets, and of a lightness that suits light and dark themes.
_STYLES = {
    "string": "color:#2e9147",
    "comment": "color:#808890",
    "value": "color:#2f7fe0",
    "symbol": "color:#c76a15",
    "attribute": "color:#a67c00",
    "type": "color:#12909a",
    "number": "color:#d9534f",
    "op": "color:#9a5fe0;font-weight:600",
}


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"


def _markup(token: re.Match[str]) -> str:
    text = token[0]
    if token.lastgroup == "string" and len(text) > MAX_STRING_LENGTH:
        text = _shorten(text, MAX_STRING_LENGTH) + '"'
    text = html.escape(text)
    return f'<span style="{_STYLES[token.lastgroup]}">{text}</span>' if token.lastgroup else text


def notebook_html(op: Operation) -> str:
    text = op.get_asm(large_elements_limit=MAX_ELEMENTS, large_resource_limit=MAX_RESOURCE_LENGTH)
    lines = text.rstrip().split("\n")
    if len(lines) > MAX_LINES:
        lines[MAX_LINES:] = [f"// … {len(lines) - MAX_LINES:,} more lines"]
    body = "\n".join(_TOKEN.sub(_markup, _shorten(line, MAX_LINE_LENGTH)) for line in lines)
    return f'<pre style="line-height:1.35;white-space:pre;overflow-x:auto">{body}</pre>'


def svg(dot: str, timeout: float | None = None) -> str:
    program = shutil.which("dot")
    if program is None:
        raise FileNotFoundError("to_svg: Graphviz's dot program is not on the PATH")
    done = subprocess.run(
        [program, "-Tsvg"], input=dot, capture_output=True, encoding="utf-8", timeout=timeout
    )
    if done.returncode:
        raise RuntimeError(f"to_svg: Graphviz failed: {done.stderr.strip()}")
    return done.stdout[done.stdout.index("<svg") :]


def notebook_svg(dot: str) -> str | None:
    """None makes a notebook fall back on text."""
    if dot.count("\n") > MAX_EDGES_AND_NODES:
        return None
    try:
        return svg(dot, MAX_SECONDS)
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return None
