"""Highlighted IR, and graphs as DOT and SVG."""

import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest

from ir_support import SAMPLE, entry, flat, run_python, stale
from mlir import ir
from mlir.dialects import arith

pytestmark = pytest.mark.usefixtures("loose_context")

LOOP = """
func.func @f(%n: index, %go: i1) {
  cf.br ^loop
^loop:
  %twice = arith.addi %n, %n : index
  scf.if %go { %inner = arith.muli %twice, %twice : index }
  cf.cond_br %go, ^loop, ^end
^end:
  return
}
"""
MARKUP = r"""
"t.<b>"() {a = "</pre><script>x</script>&amp;", b = #t<"é\\N \"]; x -> y //">} : () -> ()
"""


def shown(op):
    return "".join(ET.fromstring(op._repr_html_()).itertext())


def graph(drawn):
    """The labels and the edges that Graphviz draws."""
    labels, edges = {}, []
    for group in ET.fromstring(drawn.to_svg()).iterfind(".//{*}g"):
        title = group.findtext("{*}title")
        lines = [text.text.replace("\xa0", " ").strip() for text in group.iterfind("{*}text")]
        if group.get("class") == "node":
            labels[title] = lines
        elif group.get("class") == "edge":
            edges.append((*title.split("->"), *lines))
    named = [(labels[a][0].split()[0], labels[b][0].split()[0], *rest) for a, b, *rest in edges]
    return sorted(labels.values()), sorted(named)


@pytest.mark.parametrize("source", [SAMPLE, LOOP, MARKUP])
def test_html_holds_the_text_and_no_other_markup(source):
    module = ir.Module.parse(source)
    for op in (module, module.operation, module.body.operations[0]):
        assert shown(op) == str(op).rstrip()
        assert {node.tag for node in ET.fromstring(op._repr_html_()).iter()} == {"pre", "span"}


def test_each_kind_of_token_has_its_colour():
    module = ir.Module.parse('func.func private @f(tensor<4x?xf32>, i1) attributes {a = "i1"}')
    styles = {span.text: span.get("style") for span in ET.fromstring(module._repr_html_())}
    assert styles["tensor"] == styles["f32"] == styles["i1"]
    assert len({styles[token] for token in ("func.func", "@f", "4", "f32", '"i1"')}) == 5


def test_large_things_are_elided():
    module = ir.Module.create()
    data = np.arange(100_000, dtype=np.int32)
    dense = ir.DenseElementsAttr.get(data)
    resource = ir.DenseResourceElementsAttr.get_from_buffer(data, "blob", dense.type)
    for value in (
        dense,
        resource,
        ir.StringAttr.get("x" * 100_000),
        ir.DenseI32ArrayAttr.get(data),
    ):
        ir.Operation.create("t.op", attributes={"a": value}, ip=ir.InsertionPoint(module.body))
    assert "__elided__" in shown(module)
    assert len(shown(module)) < 2000
    assert len(module.body.to_dot()) < 2000
    assert shown(flat(2500)).endswith("502 more lines")


def test_control_flow():
    labels, edges = graph(entry(ir.Module.parse(LOOP)).region)
    assert labels[0] == ["^bb0(%arg0: index, %arg1: i1):", "cf.br ^bb1"]
    assert labels[1][1:3] == ["%0 = arith.addi %arg0, %arg0 : index", "scf.if %arg1 {...}"]
    assert edges == [("^bb0(%arg0:", "^bb1:"), ("^bb1:", "^bb1:", "0"), ("^bb1:", "^bb2:", "1")]


def test_data_flow():
    _, edges = graph(entry(ir.Module.parse(LOOP)).region.blocks[1])
    assert edges == [
        ("%0", "scf.if"),
        ("%arg0:", "%0", "0"),
        ("%arg0:", "%0", "1"),
        ("%arg1:", "cf.cond_br"),
        ("%arg1:", "scf.if"),
    ]


def test_names_and_strings_stay_text_in_graphs():
    module = ir.Module.parse(MARKUP)
    assert graph(module.body) == ([[str(module.body.operations[0])]], [])
    for padding in ("", "x"):
        long = ir.Module.parse(f'"t.op"() {{a = #t<"{padding}{"é" * 200}">}} : () -> ()')
        assert graph(long.body)[0][0][0].endswith("éé…")


def test_a_long_block_keeps_its_last_op():
    ((label,), _) = graph(flat(100).body.region)
    assert label[-3:] == ['"t.op25"() : () -> ()', "… 73 more ops", '"t.op99"() : () -> ()']


def test_invalid_and_erased_ir():
    module = ir.Module.parse(LOOP)
    first, loop, end = entry(module).region
    end.append_to(ir.Module.create().body.region)
    loop.operations[0].operands[0] = arith.constant(ir.IndexType.get(), 1)
    assert ["a block of another region"] in graph(first.region)[0]
    assert re.search(r"arith\.addi.*\n", loop.to_dot())
    assert '"arith.addi"' in shown(module)
    module.operation.erase()
    for show in (module._repr_html_, first.to_dot):
        with stale():
            show()


def test_a_notebook_gets_svg_when_that_is_quick(monkeypatch, tmp_path):
    block = flat(2).body
    assert block._repr_svg_().startswith("<svg")
    assert flat(2000).body._repr_svg_() is None
    monkeypatch.setenv("PATH", str(tmp_path))
    assert block.region._repr_svg_() is None
    with pytest.raises(FileNotFoundError, match="Graphviz"):
        block.to_svg()


def test_helpers_load_on_first_use():
    program = "import sys, mlir.ir; print({'mlir._display', 'mlir._pickling'} & {*sys.modules})"
    assert run_python(program) == "set()\n"
