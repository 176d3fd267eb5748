import pytest

from analysis.programs import parse
from mlir import ir
from mlir.analysis import CallGraph

pytestmark = pytest.mark.usefixtures("context")

CALLS = """
func.func @main() attributes {n = "main"} {
  call @even() {n = "first"} : () -> ()
  call @even() {n = "second"} : () -> ()
  %f = constant @leaf : () -> ()
  call_indirect %f() {n = "indirect"} : () -> ()
  return
}
func.func private @even() attributes {n = "even"} { call @odd() : () -> ()  return }
func.func private @odd() attributes {n = "odd"} {
  call @even() {n = "back"} : () -> ()
  call @print() : () -> ()
  call @leaf() : () -> ()
  return
}
func.func private @leaf() attributes {n = "leaf"} { return }
func.func private @unused() attributes {n = "unused"} { call @unused() : () -> ()  return }
func.func private @print() attributes {n = "print"}"""


def test_edges():
    p = parse(CALLS)
    graph = CallGraph(p.module)
    assert graph.functions == [p.main, p.even, p.odd, p.leaf, p.unused, p.print]
    assert graph.callees(p.main) == [p.even]
    assert graph.callees(p.odd) == [p.even, p.print, p.leaf]
    assert graph.callers(p.even) == [p.main, p.odd]
    assert graph.callers(p.main) == graph.callees(p.print) == []
    assert graph.call_sites(p.even) == [p.first, p.second, p.back]
    assert (graph.resolve(p.first), graph.resolve(p.indirect)) == (p.even, None)
    assert [f for f in graph.functions if graph.has_unknown_callees(f)] == [p.main]
    assert [f for f in graph.functions if graph.is_recursive(f)] == [p.even, p.odd, p.unused]


def test_components_come_callees_first():
    p = parse(CALLS)
    groups = CallGraph(p.module).strongly_connected_components()
    assert groups == [[p.print], [p.leaf], [p.even, p.odd], [p.main], [p.unused]]


def test_the_graph_of_one_function_names_callees_outside_it():
    p = parse(CALLS)
    graph = CallGraph(p.main)
    assert (graph.functions, graph.callees(p.main)) == ([p.main], [p.even])
    assert graph.strongly_connected_components() == [[p.main]]


def test_edits_are_followed():
    p = parse(CALLS)
    graph = CallGraph(p.module)
    p.back.attributes["callee"] = ir.FlatSymbolRefAttr.get("leaf")
    assert not graph.is_recursive(p.even)
    p.unused.erase()
    assert len(graph.functions) == 5


def test_ops_of_the_wrong_kind():
    p = parse(CALLS)
    with pytest.raises(ValueError, match=r"function is a func\.call, which cannot be called"):
        CallGraph(p.module).callees(p.first)
    with pytest.raises(ValueError, match=r"call is a func\.func, which calls nothing"):
        CallGraph(p.module).resolve(p.main)
