import pytest

from ir_support import names, stale
from mlir import ir

pytestmark = pytest.mark.usefixtures("context")

SOURCE = """
func.func private @a()
func.func @b() { call @a() : () -> () return }
module @inner {}
"""


@pytest.fixture
def module(context):
    return ir.Module.parse(SOURCE)


def test_lookup_and_erase(module):
    table = ir.SymbolTable(module.operation)
    b = table["b"]
    assert (b, "a" in table, "c" in table) == (module.body.operations[1], True, False)
    del table["b"]
    table.erase(table["a"])
    assert names(module.body) == ["builtin.module"]
    with stale():
        b.verify()
    with pytest.raises(KeyError, match="'b' not in the symbol table"):
        table["b"]


def test_follows_edits_made_elsewhere(module):
    table = ir.SymbolTable(module.operation)
    a = table["a"]
    ir.SymbolTable.set_symbol_name(a, "c")
    table["b"].erase()
    assert ("a" in table, "b" in table, table["c"]) == (False, False, a)


def test_insert_renames(module):
    table = ir.SymbolTable(module.operation)
    other = ir.Module.parse(SOURCE)
    given = [table.insert(op) for op in (table["a"], table["a"].clone(), other.body.operations[0])]
    assert [name.value for name in given] == ["a", "a_0", "a_1"]
    assert module.operation.verify()
    assert len(other.body.operations) == 2


def test_names_and_visibility(module):
    a = module.body.operations[0]
    ir.SymbolTable.replace_all_symbol_uses("a", "z", module.operation)
    ir.SymbolTable.set_symbol_name(a, "z")
    ir.SymbolTable.set_visibility(a, "nested")
    assert ir.SymbolTable.get_symbol_name(a).value == "z"
    assert ir.SymbolTable.get_visibility(a).value == "nested"
    assert "call @z()" in str(module)
    with pytest.raises(ValueError, match="not 'secret'"):
        ir.SymbolTable.set_visibility(a, "secret")


def test_refusals(module):
    table = ir.SymbolTable(module.operation)
    with pytest.raises(TypeError, match="not a Symbol Table"):
        ir.SymbolTable(table["a"])
    with pytest.raises(ValueError, match="symbol name"):
        table.insert(table["b"].entry_block.operations[0])
    with pytest.raises(ValueError, match="not in this symbol table"):
        table.erase(module.operation)


def test_walk_symbol_tables(module):
    seen = []
    ir.SymbolTable.walk_symbol_tables(module.operation, True, lambda *args: seen.append(args))
    assert seen == [(module.body.operations[2], True), (module.operation, True)]
    with pytest.raises(ZeroDivisionError):
        ir.SymbolTable.walk_symbol_tables(module.operation, True, lambda *_: 1 / 0)
