"""Errors as the users of a compiler see them."""

import pickle
from pathlib import Path

import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("context")

SOURCES = {"a.src": "\ufefffirst\r\n\tcafé + x\r\n", Path("b.src"): "call()"}


def report(location):
    return ir.MLIRError.at(location, "no good").format(SOURCES).split("\n")


def test_an_error_of_ones_own(context):
    heard, location = [], ir.Location.file("a.src", 1, 2)
    with context.attach_diagnostic_handler(heard.append):
        error = ir.MLIRError.at(location, "no good")
    (diagnostic,) = error.error_diagnostics
    assert (diagnostic.location, diagnostic.message, heard) == (location, "no good", [])
    assert str(pickle.loads(pickle.dumps(error))) == 'Invalid program:\nerror: "a.src":1:2: no good'


def test_the_caret_is_under_its_column():
    assert report(ir.Location.file("a.src", 2, 8)) == [
        "a.src:2:8: error: no good",
        "\tcafé + x",
        "\t     ^",
    ]


@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_caret_follows_the_parser_past_accents(mark):
    line = 'module attributes {a.b = "éé€", a.c = oops} {}'
    with pytest.raises(ir.MLIRError) as caught:
        ir.Module.parse(mark + line)
    *_, shown, caret = caught.value.format({"-": mark + line}).split("\n")
    assert (shown, caret) == (line, " " * line.index(" oops") + "^")


def test_callers_follow_through_names_and_fusions():
    callee = ir.Location.name("x", ir.Location.file("a.src", 1, 1))
    caller = ir.Location.fused([ir.Location.name("y"), ir.Location.file("b.src", 1, 5)])
    assert report(ir.Location.callsite(callee, [caller])) == [
        *("a.src:1:1: error: no good", "first", "^"),
        *("b.src:1:5: note: called from here", "call()", "    ^"),
    ]


def test_the_text_of_an_error_finds_its_python_line_in_a_fused_location():
    location = ir.Location.fused([ir.Location.name("y"), ir.Location.file(__file__, 1, 1)])
    assert str(ir.MLIRError.at(location, "no good")).endswith(f'\n    """{__doc__}"""')


@pytest.mark.parametrize(("name", "line"), [("a.src", 0), ("a.src", 9), (__file__, 1)])
def test_only_the_given_sources_are_shown(name, line):
    assert report(ir.Location.file(name, line, 1)) == [f"{name}:{line}:1: error: no good"]


def test_without_a_place_or_a_diagnostic():
    assert report(ir.Location.unknown()) == ["error: no good"]
    assert ir.MLIRError("it failed").format(SOURCES) == "it failed"


def test_notes_stay_but_for_the_printed_op():
    text = 'func.func private @f() loc("a.src":1:1)\nfunc.func private @f() loc("b.src":1:1)'
    with pytest.raises(ir.MLIRError) as caught:
        ir.Module.parse(text)
    assert caught.value.format({}).split("\n") == [
        "b.src:1:1: error: redefinition of symbol named 'f'",
        "a.src:1:1: note: see existing symbol definition here",
    ]


@pytest.mark.parametrize("arguments", [("a.src", "no good"), (None, "no good")])
def test_at_needs_a_location(arguments):
    with pytest.raises(TypeError, match="MLIRError.at: location must be a Location"):
        ir.MLIRError.at(*arguments)
