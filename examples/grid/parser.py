"""From the text of a program to the grid dialect.

program  = {"def" name "(" [name {"," name}] ")" "{" {name "=" sum} "return" sum "}"}
sum      = product {("+" | "-") product}
product  = factor {("*" | "/" | "@") factor}
factor   = "-" factor | atom {"'"}
atom     = number | "[" row {";" row} "]" | name ["(" [sum {"," sum}] ")"] | "(" sum ")"
row      = ["-"] number {"," ["-"] number}
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np

from mlir import ir
from mlir.dialects import func

from . import dialect as grid

Item = TypeVar("Item")

TOKEN = re.compile(
    r"(?P<number>\d+\.?\d*)|(?P<keyword>(def|return)\b)|(?P<name>[^\W\d]\w*)|(?P<sign>\S)"
)
SUMS = {"+": grid.Add, "-": grid.Subtract}
PRODUCTS = {"*": grid.Multiply, "/": grid.Divide, "@": grid.Product}
BUILTINS = {"exp": grid.Exp, "sum": grid.Sum}


class Token(NamedTuple):
    kind: str | None
    text: str
    location: ir.Location

    def reject(self, reason: str) -> NoReturn:
        raise ir.MLIRError.at(self.location, reason)


def tokenize(source: str, name: str) -> Iterator[Token]:
    lines = source.split("\n")
    for number, line in enumerate(lines, start=1):
        for match in TOKEN.finditer(line.partition("#")[0]):
            column = len(line[: match.start()].encode()) + 1
            yield Token(match.lastgroup, match[0], ir.Location.file(name, number, column))
    yield Token("end", "the end", ir.Location.file(name, len(lines), len(lines[-1].encode()) + 1))


def literal(rows: list[list[float]], token: Token) -> ir.Value:
    if len(set(map(len, rows))) > 1:
        token.reject("the rows differ in length")
    return grid.Literal(ir.DenseElementsAttr.get(np.array(rows)), loc=token.location).out


class Parser:
    """Descends recursively, and builds each op as soon as its operands are known."""

    def __init__(self, source: str, name: str) -> None:
        self.tokens = tokenize(source, name)
        self.next = next(self.tokens)
        self.functions: dict[str, func.FuncOp] = {}
        self.variables: dict[str, ir.Value] = {}

    def accept(self, *wanted: str) -> Token | None:
        """Takes the next token if it is one of these signs or keywords, or of these kinds."""
        token = self.next
        if (token.text if token.kind in ("sign", "keyword") else token.kind) not in wanted:
            return None
        self.next = next(self.tokens, token)
        return token

    def expect(self, *wanted: str) -> Token:
        return self.accept(*wanted) or self.next.reject(
            f"expected {' or '.join(wanted)}, found {self.next.text}"
        )

    def separated(self, item: Callable[[], Item], separator: str = ",") -> list[Item]:
        items = [item()]
        while self.accept(separator):
            items.append(item())
        return items

    def until_parenthesis(self, item: Callable[[], Item]) -> list[Item]:
        items = [] if self.next.text == ")" else self.separated(item)
        self.expect(")")
        return items

    def program(self) -> ir.Module:
        module = ir.Module.create(self.next.location)
        with ir.InsertionPoint(module.body):
            while self.expect("def", "end").kind != "end":
                self.function()
        if "main" not in self.functions:
            self.next.reject("there is no function main")
        return module

    def function(self) -> None:
        name, _ = self.expect("name"), self.expect("(")
        parameters = [token.text for token in self.until_parenthesis(lambda: self.expect("name"))]
        if name.text in self.functions or name.text in BUILTINS:
            name.reject(f"{name.text} is defined already")
        if len(set(parameters)) < len(parameters):
            name.reject(f"two parameters of {name.text} have the same name")
        self.expect("{")
        inputs = [grid.Matrix.get()] * len(parameters)
        visibility = None if name.text == "main" else "private"
        with name.location:
            function = func.FuncOp(name.text, (inputs, []), visibility=visibility)
            with ir.InsertionPoint(function.add_entry_block()):
                self.variables = dict(zip(parameters, function.arguments, strict=True))
                while (start := self.expect("name", "return")).kind == "name":
                    self.expect("=")
                    self.variables[start.text] = self.sum()
                result = self.sum()
                func.ReturnOp([result], loc=start.location)
        self.expect("}")
        function.function_type = ir.FunctionType.get(inputs, [result.type])
        self.functions[name.text] = function

    def sum(self) -> ir.Value:
        value = self.product()
        while sign := self.accept(*SUMS):
            value = SUMS[sign.text](value, self.product(), loc=sign.location).out
        return value

    def product(self) -> ir.Value:
        value = self.factor()
        while sign := self.accept(*PRODUCTS):
            value = PRODUCTS[sign.text](value, self.factor(), loc=sign.location).out
        return value

    def factor(self) -> ir.Value:
        if sign := self.accept("-"):
            return grid.Multiply(self.factor(), literal([[-1.0]], sign), loc=sign.location).out
        value = self.atom()
        while sign := self.accept("'"):
            value = grid.Transpose(value, loc=sign.location).out
        return value

    def atom(self) -> ir.Value:
        token = self.expect("name", "number", "[", "(")
        if token.kind == "number":
            return literal([[float(token.text)]], token)
        if token.text == "[":
            rows, _ = self.separated(lambda: self.separated(self.number), ";"), self.expect("]")
            return literal(rows, token)
        if token.text == "(":
            value, _ = self.sum(), self.expect(")")
            return value
        if self.accept("("):
            return self.call(token, self.until_parenthesis(self.sum))
        return self.variables.get(token.text) or token.reject(f"there is no variable {token.text}")

    def number(self) -> float:
        return (-1 if self.accept("-") else 1) * float(self.expect("number").text)

    def call(self, name: Token, arguments: list[ir.Value]) -> ir.Value:
        if name.text in BUILTINS and len(arguments) == 1:
            return BUILTINS[name.text](arguments[0], loc=name.location).out
        callee = self.functions.get(name.text)
        if callee is None or len(callee.arguments) != len(arguments):
            name.reject(f"there is no function {name.text} of {len(arguments)} arguments")
        return grid.Call(callee.type.results[0], name.text, arguments, loc=name.location).out
