"""Compiles a small language of functions on floats, and calls the last one.

python examples/expression_language.py 'fib(n) = if n < 2 then n else fib(n-1) + fib(n-2)' 20

program    = definition {";" definition}
definition = name "(" [name {"," name}] ")" "=" expression
expression = "if" sum ("<" | ">" | "==") sum "then" expression "else" expression | sum
sum        = product {("+" | "-") product}
product    = factor {("*" | "/") factor}
factor     = "-" factor | atom ["^" factor]
atom       = number | name | name "(" [expression {"," expression}] ")" | "(" expression ")"
"""

import argparse
import re
import sys
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn, TypeVar

import mlir.jit
from mlir import ir
from mlir.dialects import arith, func, math, scf

Item = TypeVar("Item")

TOKEN = re.compile(
    r"(?P<number>\d+\.?\d*)|(?P<keyword>(if|then|else)\b)|(?P<name>[^\W\d]\w*)|(?P<sign>==|\S)"
)
SUMS = {"+": arith.addf, "-": arith.subf}
PRODUCTS = {"*": arith.mulf, "/": arith.divf}
COMPARISONS = {
    "<": arith.CmpFPredicate.OLT,
    ">": arith.CmpFPredicate.OGT,
    "==": arith.CmpFPredicate.OEQ,
}
BUILTINS = {"abs": math.absf, "cos": math.cos, "exp": math.exp, "sin": math.sin, "sqrt": math.sqrt}


class SourceError(Exception):
    """The program is not in the language."""


class Token(NamedTuple):
    kind: str | None
    text: str
    line: int
    column: int

    def location(self) -> ir.Location:
        return ir.Location.file("program", self.line, self.column)

    def reject(self, reason: str) -> NoReturn:
        raise SourceError(f"{self.line}:{self.column}: {reason}")


def tokenize(source: str) -> Iterator[Token]:
    lines = source.splitlines() or [""]
    for number, line in enumerate(lines, start=1):
        for match in TOKEN.finditer(line):
            yield Token(match.lastgroup, match[0], number, match.start() + 1)
    yield Token("end", "the end", len(lines), len(lines[-1]) + 1)


class Compiler:
    """Parses by recursive descent, and builds each op as soon as its operands are known."""

    def __init__(self, source: str) -> None:
        self.tokens = tokenize(source)
        self.next = next(self.tokens)
        self.f64 = ir.F64Type.get()
        self.arities: dict[str, int] = {}
        self.variables: dict[str, ir.Value] = {}

    def take(self) -> Token:
        taken, self.next = self.next, next(self.tokens, self.next)
        return taken

    def accept(self, *texts: str) -> Token | None:
        return self.take() if self.next.text in texts else None

    def expect(self, *texts: str) -> Token:
        return self.accept(*texts) or self.unexpected(" or ".join(map(repr, texts)))

    def unexpected(self, wanted: str) -> NoReturn:
        self.next.reject(f"expected {wanted}, found {self.next.text}")

    def name(self) -> Token:
        return self.take() if self.next.kind == "name" else self.unexpected("a name")

    def parenthesized(self, item: Callable[[], Item]) -> list[Item]:
        self.expect("(")
        if self.accept(")"):
            return []
        items = [item()]
        while self.expect(",", ")").text == ",":
            items.append(item())
        return items

    def program(self) -> ir.Module:
        module = ir.Module.create()
        with ir.InsertionPoint(module.body):
            self.definition()
            while self.accept(";"):
                self.definition()
        if self.next.kind != "end":
            self.unexpected("an operator or ';'")
        return module

    def definition(self) -> None:
        name = self.name()
        if name.text in self.arities or name.text in BUILTINS:
            name.reject(f"{name.text} is defined already")
        parameters = [token.text for token in self.parenthesized(self.name)]
        if len(set(parameters)) < len(parameters):
            name.reject(f"two parameters of {name.text} have the same name")
        self.expect("=")
        self.arities[name.text] = len(parameters)
        with name.location():
            function = func.FuncOp(name.text, ([self.f64] * len(parameters), [self.f64]))
            body = function.add_entry_block()
            self.variables = dict(zip(parameters, body.arguments, strict=True))
            with ir.InsertionPoint(body):
                func.return_([self.expression()])

    def expression(self) -> ir.Value:
        if not self.accept("if"):
            return self.sum()
        left, sign, right = self.sum(), self.expect(*COMPARISONS), self.sum()
        condition = arith.cmpf(COMPARISONS[sign.text], left, right, loc=sign.location())
        choice = scf.IfOp(condition, [self.f64], has_else=True)
        for keyword, region in zip(("then", "else"), choice.regions, strict=True):
            self.expect(keyword)
            with ir.InsertionPoint(region.blocks[0]):
                scf.yield_([self.expression()])
        return choice.result

    def sum(self) -> ir.Value:
        value = self.product()
        while sign := self.accept(*SUMS):
            value = SUMS[sign.text](value, self.product(), loc=sign.location())
        return value

    def product(self) -> ir.Value:
        value = self.factor()
        while sign := self.accept(*PRODUCTS):
            value = PRODUCTS[sign.text](value, self.factor(), loc=sign.location())
        return value

    def factor(self) -> ir.Value:
        if sign := self.accept("-"):
            return arith.negf(self.factor(), loc=sign.location())
        value = self.atom()
        if sign := self.accept("^"):
            return math.powf(value, self.factor(), loc=sign.location())
        return value

    def atom(self) -> ir.Value:
        if self.next.kind == "number":
            return arith.constant(self.f64, float(self.take().text))
        if self.accept("("):
            value = self.expression()
            self.expect(")")
            return value
        if self.next.kind != "name":
            self.unexpected("a value")
        name = self.take()
        if self.next.text == "(":
            return self.call(name, self.parenthesized(self.expression))
        if name.text not in self.variables:
            name.reject(f"there is no variable {name.text}")
        return self.variables[name.text]

    def call(self, name: Token, arguments: list[ir.Value]) -> ir.Value:
        arity = 1 if name.text in BUILTINS else self.arities.get(name.text)
        if arity != len(arguments):
            name.reject(f"there is no function {name.text} of {len(arguments)} arguments")
        if name.text in BUILTINS:
            return BUILTINS[name.text](arguments[0], loc=name.location())
        return func.CallOp([self.f64], name.text, arguments, loc=name.location()).result


def main() -> None:
    parser = argparse.ArgumentParser(description="Compile a program and call its last function.")
    parser.add_argument("program", help="such as 'area(r) = 3.14159 * r^2'")
    parser.add_argument("arguments", nargs="*", type=float)
    parser.add_argument("--print-ir", action="store_true")
    options = parser.parse_args()

    with ir.Context(), ir.Location.unknown():
        try:
            module = Compiler(options.program).program()
        except SourceError as error:
            sys.exit(str(error))
        if options.print_ir:
            print(module)
        kernels = mlir.jit.compile(module)
    try:
        print(kernels[list(kernels)[-1]](*options.arguments))
    except (TypeError, RecursionError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
