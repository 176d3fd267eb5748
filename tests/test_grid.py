"""The compiler of examples/grid, and the tutorial that quotes it."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest

import mlir.jit
from mlir import ir
from test_docs import ROOT

EXAMPLES = ROOT / "examples"
TUTORIAL = (ROOT / "docs" / "writing-a-compiler.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TUTORIAL, flags=re.S)


def words(text):
    return " ".join(text.split())


def grid(*arguments):
    command = [sys.executable, "-m", "grid", *arguments]
    return subprocess.run(command, cwd=EXAMPLES, capture_output=True, encoding="utf-8")


@pytest.fixture
def translate(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    from grid.compiler import translate

    return lambda source, *shapes, **options: translate(source, "p", shapes, **options)


def test_the_tutorial_quotes_the_example():
    code = "".join(path.read_text() for path in (EXAMPLES / "grid").glob("*.*"))
    quotes = [part for block in blocks("(?:py|grid)") for part in block.split("...\n")]
    assert len(quotes) > 10
    assert [quote for quote in quotes if words(quote) not in words(code)] == []


@pytest.mark.parametrize("block", blocks("console"), ids=lambda block: block.split("\n")[0])
def test_the_commands_of_the_tutorial(block):
    command, expected = block.split("\n", 1)
    done = grid(*command.removeprefix("$ python -m grid ").split())
    pattern = ".*".join(map(re.escape, expected.split("...\n")))
    assert re.fullmatch(pattern, done.stdout + done.stderr, flags=re.S), done.stdout + done.stderr
    assert bool(done.returncode) == ("error" in expected)


def test_files_as_windows_saves_them(tmp_path):
    program, data = tmp_path / "carré.grid", tmp_path / "é.csv"
    program.write_bytes("def main(é) { # à\r\n return é @ é' }\r\n".encode("utf-8-sig"))
    data.write_bytes("1,2,3\r\n".encode("utf-8-sig"))
    assert grid(program, data).stdout == "[[14.]]\n"


def expression(rng, shape, depth, arguments):
    """Grid text of that shape, and its value. `arguments` collects the arrays that it names."""

    def part(shape):
        return expression(rng, shape, depth - 1, arguments)

    rows, columns = shape
    kind = rng.choice("+-*/@@'sfe" if depth else "al")
    if kind in "al":
        value = np.array([[rng.randint(1, 3) for _ in range(columns)] for _ in range(rows)], float)
        if kind == "l":
            return "[" + "; ".join(", ".join(map(str, row)) for row in value) + "]", value
        arguments.append(value)
        return f"a{len(arguments) - 1}", value
    if kind == "'":
        text, value = part((columns, rows))
        return f"({text})'", value.T
    if kind == "s" and columns == 1:
        text, value = part((rows, rng.randint(1, 9)))
        return f"sum({text})", value.sum(1, keepdims=True)
    if kind in "sfe":
        text, value = part(shape)
        return f"bell({text})", np.exp(-(value * value))
    if kind == "@":
        inner = rng.randint(1, 9)
        (left, x), (right, y) = part((rows, inner)), part((inner, columns))
        return f"({left} @ {right})", x @ y
    (left, x), (right, y) = part(shape), part((rng.choice([1, rows]), rng.choice([1, columns])))
    if kind == "/":
        right, y = f"(1 + bell({right}))", 1 + np.exp(-(y * y))
    combine = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}[kind]
    return f"({left} {kind} {right})", combine(x, y)


@pytest.mark.parametrize("seed", range(25))
def test_random_programs_agree_with_numpy(translate, seed):
    rng, arguments = random.Random(seed), []
    text, expected = expression(rng, (rng.randint(1, 9), rng.choice([1, 2, 9])), 4, arguments)
    names = ", ".join(f"a{index}" for index in range(len(arguments)))
    source = f"def bell(x) {{ return exp(-x * x) }} def main({names}) {{ return {text} }}"
    module = translate(source, *(argument.shape for argument in arguments))
    np.testing.assert_allclose(mlir.jit.compile(module).main(*arguments), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("a'' * 1", []),
        ("1 * a + a", ["add %arg0, %arg0"]),
        ("[1, 2]'", ["literal dense<[[1.000000e+00], [2.000000e+00]]>"]),
        ("a @ a @ b", ["product %arg0, %arg1", "product %arg0, %0"]),
        ("b' @ a @ a", ["transpose %arg1", "product %0, %arg0", "product %1, %arg0"]),
    ],
)
def test_simplifications(translate, text, left):
    module = translate(f"def main(a, b) {{ return {text} }}", (9, 9), (9, 1), until="simplified")
    assert re.findall(r"= grid\.(.*) :", str(module)) == left


@pytest.mark.parametrize("stage", ["parsed", "inlined", "shaped"])
def test_the_dialect_reads_what_it_prints(translate, stage):
    module = translate((EXAMPLES / "grid" / "attention.grid").read_text(), until=stage)
    assert str(ir.Module.parse(str(module), module.context)) == str(module)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("", "1:1: error: there is no function main"),
        (
            "def main() { return 1 +",
            "1:24: error: expected name or number or [ or (, found the end",
        ),
        ("def main() {\n return y }", "2:9: error: there is no variable y"),
        ("def main() { return main() }", "1:21: error: there is no function main of 0 arguments"),
        ("def main() { return [1; 2, 3] }", "1:21: error: the rows differ in length"),
        ("def main(x) { return x }", "1:5: error: main was given 0 arguments"),
        ("def main() { x = [1, 2] + [1, 2, 3] return 1 }", "1:25: error: grid.add cannot take"),
        (
            "def f(x) { return x @ x } def main() { unused = f([1, 2]) return 1 }",
            "1:21: error: grid.product cannot take matrices of 1 by 2 and 1 by 2",
        ),
    ],
)
def test_errors_point_at_the_program(translate, source, message):
    with pytest.raises(ir.MLIRError) as caught:
        translate(source)
    assert caught.value.format({}).startswith("p:" + message)
