"""MLIR's own dialects under other names, and random ops with which to compare the two."""

import json
import re
import shutil
import subprocess
from typing import NamedTuple

from mlir import ir
from ods_support import BINDINGS, INCLUDE, PYGEN

SCALARS = ["i1", "i8", "i32", "i64", "si32", "index", "f16", "f32", "f64", "complex<f32>"]
SHAPES = [
    "tensor<4x{}>",
    "tensor<?x4x{}>",
    "tensor<*x{}>",
    "tensor<{}>",
    "vector<4x{}>",
    "memref<?x{}>",
]
ATTRIBUTES = {
    "IntegerAttr": ["1 : i32", "0 : i64", "2 : i64", "-1 : i64", "3 : index", "4 : i8"],
    "BoolAttr": ["true", "false"],
    "UnitAttr": ["unit"],
    "StringAttr": ['"text"'],
    "FloatAttr": ["1.5 : f32", "2.5 : f64"],
    "FlatSymbolRefAttr": ["@f"],
    "SymbolRefAttr": ["@f", "@a::@b"],
    "TypeAttr": ["i32", "(i32) -> i32"],
    "ArrayAttr": ["[]", "[[0, 1]]", "[1, 2]", "[1.0 : f32, 2.0 : f32]"],
    "DenseI32ArrayAttr": ["array<i32>", "array<i32: 1, 2>"],
    "DenseI64ArrayAttr": ["array<i64>", "array<i64: 0>", "array<i64: 1>", "array<i64: 1, 0>"],
    "DenseIntElementsAttr": ["dense<[1, 2]> : vector<2xi32>"],
    "AffineMapAttr": ["affine_map<(d0) -> (d0)>"],
}
ANY_ATTRIBUTE = [text for texts in ATTRIBUTES.values() for text in texts]


def sources_of(dialect):
    [binding] = [each for each in BINDINGS if each.stem == dialect]
    return [INCLUDE / "mlir" / source for source in binding.sources]


def definition_of(dialect):
    command = [PYGEN, "--print-definition", "--dialect", dialect, *sources_of(dialect)]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def renamed_copy(dialect, folder):
    """The .td file of a dialect that is `dialect` in all but its name, which starts with "my_"."""
    sources = [source.relative_to(INCLUDE) for source in sources_of(dialect)]
    home = folder.joinpath(*sources[0].parts[:3])
    shutil.copytree(INCLUDE / home.relative_to(folder), home)
    for file in home.rglob("*.td"):
        text = file.read_text()
        file.write_text(re.sub(rf'(let name\s*=\s*"){dialect}"', rf'\1my_{dialect}"', text))
    main = (folder / sources[0]).with_name("All.td")
    main.write_text("".join(f'include "{source}"\n' for source in sources))
    return main


def rename(text, dialect):
    return re.sub(
        rf"(?<![\w.%@]){dialect}(?=\.[a-zA-Z])|(?<=[#!]){dialect}(?=<)", f"my_{dialect}", text
    )


def with_plain_names(text):
    """Only C++ can give a value a name such as %c0."""
    names = {}
    return re.sub(r"%[\w.$-]+", lambda name: names.setdefault(name[0], f"%{len(names)}"), text)


class Outcome(NamedTuple):
    error: str = ""
    custom: str = ""
    generic: str = ""


def outcome_of(text):
    try:
        module = ir.Module.parse(text)
    except ir.MLIRError as error:
        return Outcome(error=str(error))
    printed = (module.operation.get_asm(print_generic_op_form=form) for form in (False, True))
    return Outcome("", *map(with_plain_names, printed))


class RandomOps:
    """Writes one op in generic form. Most parts agree with each other, so that many are valid."""

    def __init__(self, definition, random):
        self.definition, self.random = definition, random

    def sometimes(self, chance=0.06):
        return self.random.random() < chance

    def type(self, usual, field):
        shape, element = usual
        built = re.fullmatch(
            r"\$_builder.get(?:(Index)Type\(|IntegerType\((\d+))\)", field.get("type", "")
        )
        if built and not self.sometimes():
            return "index" if built[1] else f"i{built[2]}"
        if self.sometimes(0.25):
            element = self.random.choice([*SCALARS, "i1", "index", "index"])
            shape = self.random.choice([shape, "{}"])
        if self.sometimes():
            shape = self.random.choice(SHAPES)
        return shape.format(
            "f32" if shape.startswith("vector") and "complex" in element else element
        )

    def attribute(self, hint, field):
        kind, name, *_ = [*field.get("syntax", [""]), ""]
        held = self.definition["enum_attributes"].get(name)
        if self.sometimes():
            return self.random.choice(ANY_ATTRIBUTE)
        if held:
            _, _, spelling = self.random.choice(self.definition["enums"][held[0]]["cases"])
            return held[1] + spelling + held[2]
        if kind in ("enum", "enum_keyword"):
            enum = self.definition["enums"][name]
            number = self.random.choice(enum["cases"])[1] + 40 * self.sometimes()
            return f"{number} : i{enum['width']}"
        return self.random.choice(ATTRIBUTES.get(hint, ANY_ATTRIBUTE))

    def count(self, arity):
        usual = (
            1
            if arity == "one"
            else self.random.choice([0, 0, 1, 1] if arity == "optional" else [0, 0, 1, 2])
        )
        return self.random.randrange(3) if self.sometimes(0.02) else usual

    def write(self, op):
        name, _, _, _, *segmented, members, _ = op["row"]
        usual = self.random.choice(["{}", "{}", "{}", *SHAPES]), self.random.choice(SCALARS)
        groups = {"operand": [], "result": [], "successor": [], "region": []}
        attributes = []
        for (kind, arity, member, _, _, hint, *_), field in zip(
            members, op["members"], strict=True
        ):
            if kind in groups:
                groups[kind].append([self.type(usual, field) for _ in range(self.count(arity))])
            elif not self.sometimes(0.02 if arity == "one" else 0.5):
                attributes.append(f"{member} = {self.attribute(hint, field)}")
        for kind, is_segmented in zip(("operand", "result"), segmented, strict=True):
            if is_segmented:
                sizes = ", ".join(str(len(group)) for group in groups[kind])
                attributes.append(f"{kind}SegmentSizes = array<i32: {sizes}>")

        operands, results, successors, regions = (sum(each, []) for each in groups.values())  # noqa: RUF017
        text = f"%r:{len(results)} = " if results else ""
        text += f'"{name}"({", ".join(f"%a{i}" for i in range(len(operands)))})'
        text += f"[{', '.join('^next' for _ in successors)}]" if successors else ""
        text += f" <{{{', '.join(attributes)}}}>" if attributes else ""
        text += f" ({', '.join('{}' for _ in regions)})" if regions else ""
        text += " {note = 1}" if self.sometimes(0.2) else ""
        text += f" : ({', '.join(operands)}) -> ({', '.join(results)})"
        arguments = ", ".join(f"%a{i}: {type_}" for i, type_ in enumerate(operands))
        rest = "^next:\n" if successors else ""
        return f"func.func @f({arguments}) {{\n{text}\n{rest}func.return\n}}"
