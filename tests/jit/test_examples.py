"""The examples that compile and run code, run as a user would."""

import pytest

from passes.test_examples import example

FIBONACCI = "fib(n) = if n < 2 then n else fib(n - 1) + fib(n - 2)"


def test_demo():
    done = example("demo")
    assert done.returncode == 0, done.stderr
    assert "linalg.matmul" in done.stdout
    assert "The result matches NumPy's" in done.stdout


@pytest.mark.parametrize(
    "program, arguments, expected",
    [
        (FIBONACCI, ["20"], 6765),
        ("carré(x) = x * x;\r\nnorm(x, y) = sqrt(carré(x) + carré(y))", ["3", "4"], 5),
        ("f() = -2^3^2 / 4 - 1 - (1 + 0.5)", [], -130.5),
    ],
)
def test_expression_language(program, arguments, expected):
    done = example("expression_language", program, *arguments)
    assert float(done.stdout) == expected, done.stderr


@pytest.mark.parametrize(
    "program, message",
    [
        ("f(x) = x +", "1:11: expected a value, found the end"),
        ("f(x) =\n y", "2:2: there is no variable y"),
        ("f(x) = sqrt(x, x)", "1:8: there is no function sqrt of 2 arguments"),
        (FIBONACCI, "takes 1 argument, but got 0"),
        ("f() = f() + 1", "overflowed the stack"),
    ],
)
def test_expression_language_errors(program, message):
    done = example("expression_language", program)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
