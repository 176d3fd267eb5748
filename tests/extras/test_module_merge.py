"""Module.merge."""

import pytest

from ir_support import names, stale
from mlir import ir

pytestmark = pytest.mark.usefixtures("loose_context")

PUBLIC = "func.func @f() { return }\n"
PRIVATE = "func.func private @f() { return }\n"
DECLARED = "func.func private @f()\n"


def calling(caller, callee="f"):
    return f"func.func @{caller}() {{ call @{callee}() : () -> ()\n return }}\n"


def merged(ours, theirs, expected):
    module, other = ir.Module.parse(ours), ir.Module.parse(theirs)
    renames = module.merge(other)
    assert module.operation.verify()
    assert str(module) == str(ir.Module.parse(expected))
    assert len(other.body.operations) == 0
    return renames


@pytest.mark.parametrize("ours", [PUBLIC, PRIVATE, DECLARED])
def test_a_private_newcomer_is_renamed_with_its_uses(ours):
    ours += calling("a")
    expected = ours + PRIVATE.replace("@f", "@f_0") + calling("b", "f_0")
    assert merged(ours, PRIVATE + calling("b"), expected) == {"f": "f_0"}


@pytest.mark.parametrize("theirs", [PUBLIC, DECLARED])
def test_a_private_resident_gives_way(theirs):
    theirs += calling("b")
    expected = PRIVATE.replace("@f", "@f_0") + calling("a", "f_0") + theirs
    assert merged(PRIVATE + calling("a"), theirs, expected) == {"f": "f_0"}


def test_a_new_name_is_free_in_both_modules():
    ours, theirs = PUBLIC + calling("f_0"), PRIVATE + calling("f_1")
    expected = ours + PRIVATE.replace("@f", "@f_2") + calling("f_1", "f_2")
    assert merged(ours, theirs, expected) == {"f": "f_2"}


def test_renaming_reaches_nested_references_but_not_into_other_tables():
    theirs = f"""
    module @m attributes {{sym_visibility = "private"}} {{
      {PUBLIC} "t.use"() {{of = @m}} : () -> ()
    }}
    "t.holder"() ({{ "t.use"() {{of = [{{a = USED::@f}}, @other::@m]}} : () -> () }}) : () -> ()"""
    expected = "module @m {}" + theirs.replace("module @m", "module @m_0").replace("USED", "@m_0")
    assert merged("module { module @m {} }", theirs.replace("USED", "@m"), expected) == {"m": "m_0"}


@pytest.mark.parametrize(
    "declaration, definition",
    [
        (DECLARED, PUBLIC),
        ("llvm.func @f(i32)\n", "llvm.func @f(%x: i32) { llvm.return }\n"),
        ('memref.global "private" @g : memref<i8>\n', "memref.global @g : memref<i8> = dense<1>\n"),
        ("llvm.mlir.global @g() : i8\n", "llvm.mlir.global @g(1 : i8) : i8\n"),
    ],
)
def test_a_declaration_resolves(declaration, definition):
    assert merged(declaration, definition, definition) == {}
    assert merged(definition, declaration, definition) == {}
    assert merged(declaration, declaration, declaration) == {}


def test_handles_follow():
    module, other = ir.Module.parse(DECLARED + calling("a")), ir.Module.parse(PUBLIC)
    declaration, definition = module.body.operations[0], other.body.operations[0]
    table = ir.SymbolTable(module.operation)
    assert table["f"] == declaration
    module.merge(other)
    assert table["f"] == definition
    del module, other, table
    assert names(definition.parent.regions[0].blocks[0]) == ["func.func"] * 2
    with stale():
        declaration.verify()


def test_attributes_of_the_module_come_along():
    theirs = f"module @theirs attributes {{t.same = 1, t.entry = @f}} {{ {PRIVATE} }}"
    both = PUBLIC + PRIVATE.replace("@f", "@f_0")
    merged(
        f"module @ours attributes {{t.same = 1}} {{ {PUBLIC} }}",
        theirs,
        f"module @ours attributes {{t.same = 1, t.entry = @f_0}} {{ {both} }}",
    )


@pytest.mark.parametrize(
    "ours, theirs, message",
    [
        (PUBLIC, PUBLIC, "Module.merge: both modules have a public definition of @f"),
        (PUBLIC, "func.func private @f(i32)", r"@f has type \(i32\) -> \(\) in one module"),
        (DECLARED, "memref.global @f : memref<i8> = dense<1>", "@f is func.func in one module"),
        (DECLARED, DECLARED + "attributes {llvm.emit_c_interface}", "@f is declared with"),
        ("", "", "disagree on their attribute t.target"),
    ],
)
def test_a_refused_merge_changes_nothing(ours, theirs, message):
    common = PRIVATE.replace("@f", "@helper") + "func.func private @shared()\n"
    modules = [
        ir.Module.parse(f"module attributes {{t.target = {index}}} {{ {common} {text} }}")
        for index, text in enumerate([ours, theirs])
    ]
    before = [str(module) for module in modules]
    with pytest.raises(ValueError, match=message):
        modules[0].merge(modules[1])
    assert [str(module) for module in modules] == before


def test_what_cannot_be_merged():
    module, twice = ir.Module.parse("module {}\n" + PUBLIC), ir.Module.parse(PRIVATE)
    twice.body.append(twice.body.operations[0].clone())
    for other, message in [
        (module, "with itself"),
        (module.body.operations[0], "inside it"),
        (module.body.operations[1], "must be a builtin.module"),
        (ir.Module.parse("", ir.Context()), "another context"),
        (twice, "two symbols called @f"),
    ]:
        with pytest.raises(ValueError, match=message):
            module.merge(other)
