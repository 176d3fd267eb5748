import pytest

from mlir import ir
from mlir.dialects import arith, builtin, func, ml_program

both_dialects = pytest.mark.parametrize("dialect", [func, ml_program], ids=["func", "ml_program"])


def symbols(top):
    return [op.attributes["sym_name"].value for op in top.module.body]


@both_dialects
def test_declaration_becomes_a_definition(top, dialect):
    i32 = top.n.type
    op = dialect.FuncOp("g", ([i32], [i32]), visibility="private")
    assert (op.name.value, str(op.type), op.visibility.value) == ("g", "(i32) -> i32", "private")
    assert op.is_external
    with pytest.raises(IndexError, match="declaration"):
        _ = op.entry_block

    with ir.InsertionPoint(op.add_entry_block([ir.Location.name("first")])):
        dialect.ReturnOp(op.arguments)
    assert not op.is_external
    assert op.arguments[0].location == ir.Location.name("first")
    assert op.verify()
    with pytest.raises(IndexError, match="already"):
        op.add_entry_block()


@both_dialects
def test_body_builder_runs_in_the_entry_block(top, dialect):
    type = ir.FunctionType.get([top.x.type], [top.x.type])
    op = dialect.FuncOp("g", type, body_builder=lambda op: dialect.ReturnOp(op.arguments))
    assert list(op.entry_block.operations[0].operands) == list(op.arguments)


@both_dialects
def test_failed_body_leaves_no_function(top, dialect):
    with pytest.raises(ZeroDivisionError):
        dialect.FuncOp("g", ([], []), body_builder=lambda op: 1 / 0)
    assert symbols(top) == ["f", "pair"]


def test_attributes_as_name_and_visibility(top):
    op = func.FuncOp(ir.StringAttr.get("g"), ([], []), visibility=ir.StringAttr.get("private"))
    assert str(op).strip() == "func.func private @g()"


def test_argument_and_result_attributes(top):
    op = func.FuncOp("g", ([top.n.type] * 2, [top.x.type]), visibility="private")
    empty, marked = op.arg_attrs[0], ir.DictAttr.get({"a.b": ir.UnitAttr.get()})
    op.arg_attrs = [empty, marked]
    op.result_attrs = ir.ArrayAttr.get([marked])
    assert str(op).strip() == "func.func private @g(i32, i32 {a.b}) -> (f32 {a.b})"
    assert list(op.result_attrs) == [marked]


@pytest.mark.parametrize(
    ("returned", "count"),
    [
        (lambda a: None, 0),
        (lambda a: a, 1),
        (lambda a: arith.AddIOp(a, a), 1),
        (lambda a: arith.AddIOp(a, a).operation, 1),
        (lambda a: (arith.AddIOp(a, a), a), 2),
        (lambda a: arith.MulSIExtendedOp(a, a), 2),
        (lambda a: arith.MulSIExtendedOp(a, a).results, 2),
    ],
)
def test_traced_function_returns_what_python_returns(top, returned, count):
    i32 = top.n.type
    traced = func.func(i32, name="g")(returned)
    assert traced.func_op.type == ir.FunctionType.get([i32], [i32] * count)
    with ir.InsertionPoint.at_block_terminator(top.block):
        called = traced(top.n)
    assert isinstance(called, ir.OpResult) if count == 1 else len(called) == count
    assert "call @g(%arg4)" in top.text()


def test_traced_function_gets_its_op(top):
    seen = []

    @func.FuncOp.from_py_func()
    def by_name(func_op):
        seen.append(func_op)

    @func.func()
    def by_keywords(**keywords):
        seen.append(keywords["func_op"])

    assert seen == [by_name.func_op, by_keywords.func_op]
    assert by_name.__name__ == "by_name"
    assert symbols(top)[2:] == ["by_name", "by_keywords"]


def test_explicit_results_leave_the_return_to_the_body(top):
    i32 = top.n.type

    @func.func(i32, results=[i32])
    def good(a):
        func.ReturnOp([a])

    with pytest.raises(ValueError, match="return None"):
        func.func(i32, results=[i32], name="bad")(lambda a: a)
    assert symbols(top)[2:] == ["good"]
    assert top.module.operation.verify()


def test_traced_function_takes_a_location_and_a_place(top):
    here = ir.Location.name("here")
    traced = func.func(name="g", loc=here, ip=ir.InsertionPoint(top.pair))(lambda: None)
    assert (traced.func_op.location, symbols(top)) == (here, ["f", "g", "pair"])


def test_mistakes_in_tracing_are_named(top):
    with pytest.raises(TypeError, match="takes the input types"):
        func.func(lambda: None)
    for returned in 3, "":
        with pytest.raises(TypeError, match="expected a value, an op or a list"):
            func.func(name="g")(lambda returned=returned: returned)
    assert symbols(top) == ["f", "pair"]


def test_every_form_of_call(body):
    types = [body.i.type] * 2
    func.CallOp(body.pair, [])
    func.CallOp(body.pair.operation, ())
    func.CallOp(types, "pair", [])
    func.CallOp(types, ir.FlatSymbolRefAttr.get("pair"))
    assert body.text().count("call @pair() : () -> (index, index)") == 4


def test_op_gives_a_call_all_its_results(body):
    sink = func.FuncOp(
        "sink", ([body.i.type] * 2, []), visibility="private", ip=ir.InsertionPoint(body.pair)
    )
    func.CallOp(sink, func.CallOp(body.pair, []))
    assert body.text().endswith("call @sink(%0#0, %0#1) : (index, index) -> ()")


def test_mixed_forms_of_call_are_refused(body):
    for arguments in (
        (body.pair, "pair"),
        (body.pair, [], []),
        ([], [], []),
        (body.module.operation, []),
    ):
        with pytest.raises(ValueError, match=r"func\.call: "):
            func.CallOp(*arguments)
    assert body.names() == []


def test_function_constant_has_a_type(body):
    assert func.ConstantOp(body.pair.type, "pair").type == body.pair.type


def test_modules(top):
    assert len(builtin.ModuleOp().body.operations) == 0

    @builtin.module(sym_name="inner", attrs={"a.b": ir.UnitAttr.get()})
    def inner():
        func.FuncOp("g", ([], []), visibility="private")

    assert (
        " ".join(str(inner).split()) == "module @inner attributes {a.b} { func.func private @g() }"
    )


def test_bad_module_attribute_leaves_no_module(top):
    with pytest.raises(TypeError):
        builtin.module(attrs={"a.b": 3})(lambda: None)
    assert symbols(top) == ["f", "pair"]


@both_dialects
def test_a_name_may_be_any_object_that_prints_as_one(top, dialect):
    assert dialect.FuncOp(12, ([], []), visibility="private").name.value == "12"
