import pytest
from mlir.dialects._memref_ops_gen import LoadOp

from mlir import ir
from mlir.dialects import (
    _llvm_ops_gen,
    arith,
    cf,
    func,
    llvm,
    memref,
    ptr,
    scf,
    tensor,
    tosa,
    vector,
)


def text_of(op):
    """The custom form, which only an op in a complete function has."""
    end = func.ReturnOp([])
    text = str(op)
    end.erase()
    return text


def test_a_function_gives_the_result_the_results_or_the_op(f):
    assert isinstance(arith.addi(f.n, f.n), ir.OpResult)
    assert [each.type for each in arith.mulsi_extended(f.n, f.n)] == [f.i32, f.i32]
    assert isinstance(memref.dealloc(f.m), memref.DeallocOp)
    assert isinstance(func.call([f.i32], "g", []), ir.OpResult)
    assert isinstance(func.call([f.i32] * 2, "g", []), ir.OpResultList)


def test_keywords(f):
    flags = arith.IntegerOverflowFlags.nsw | arith.IntegerOverflowFlags.nuw
    by_class = arith.AddIOp(rhs=f.n, lhs=f.n, overflowFlags=flags)
    by_function = arith.addi(f.n, f.n, **{"".join(["overflow_", "flags"]): flags}).owner
    assert str(by_class.overflowFlags) == "#arith.overflow<nsw, nuw>"
    assert by_function.overflowFlags == by_class.overflowFlags
    assert arith.addi(f.n, f.n, results=[f.f32]).type == f.f32


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda f: arith.addi(f.n), "arith.addi: missing required positional argument 'rhs'"),
        (lambda f: arith.addi(f.n, f.n, f.n), "takes 2 positional arguments but 3 were given"),
        (lambda f: arith.addi(f.n, f.n, lhs=f.n), "multiple values for argument 'lhs'"),
        (
            lambda f: arith.addi(f.n, f.n, overflowFlags=0),
            "'overflowFlags'; it takes .*'overflow_f",
        ),
        (lambda f: arith.AddIOp.__init__(3, f.n, f.n), "self must be an OpView, not int"),
        (lambda f: arith.AddIOp.lhs.fget(3), "self must be an OpView, not int"),
    ],
)
def test_call_that_does_not_fit(f, build, message):
    with pytest.raises(TypeError, match=message):
        build(f)


@pytest.mark.parametrize("error", [TypeError, ValueError])
@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda f: arith.addi(f.n, 1), "arith.addi: rhs must be a Value .*, not int"),
        (lambda f: arith.extsi(f.n, f.n), "arith.extsi: out must be a Type, not BlockArgument"),
        (lambda f: memref.load(f.m, f.i), "indices must be an op or a sequence of Values"),
        (lambda f: cf.br([], f.module), "dest must be a Block, not Module"),
        (lambda f: arith.cmpi(None, f.n, f.n), "predicate must be an Attribute"),
    ],
)
def test_argument_of_the_wrong_kind(f, build, message, error):
    with pytest.raises(error, match=message):
        build(f)
    assert len(f.block.operations) == 0


def test_parts_of_another_context_are_refused(f):
    with ir.Context(), ir.Location.unknown():
        type = ir.IndexType.get()
        value = arith.constant(type, 1)
        attribute = ir.BoolAttr.get(True)
    for build in (
        lambda: arith.addi(value, f.i),
        lambda: arith.addi(f.i, value),
        lambda: arith.index_cast(type, f.n),
        lambda: arith.constant(type, 1),
        lambda: memref.load(f.m, [f.i], nontemporal=attribute),
    ):
        with pytest.raises(ValueError, match="another context"):
            build()
    assert len(f.block.operations) == 0


def test_an_argument_that_erases_an_operand(f):
    doomed = arith.ConstantOp(f.index, 0)

    def indices():
        yield doomed
        doomed.erase()

    with pytest.raises(RuntimeError, match="erased"):
        memref.load(f.m, indices())
    assert len(f.block.operations) == 0


def test_context_follows_from_the_arguments():
    module = ir.Module.parse("func.func @f(%a: i32) { return }", ir.Context())
    block = module.body.operations[0].regions[0].blocks[0]
    [a] = block.arguments
    assert arith.cmpi("eq", a, a).context is module.context
    arith.addi(a, a, ip=ir.InsertionPoint.at_block_begin(block))
    assert __file__ in str(block.operations[0].location)


@pytest.mark.parametrize("given", [arith.CmpIPredicate.slt, 2, "slt"])
def test_integer_enum(f, given):
    for _ in range(2):
        assert "arith.cmpi slt" in text_of(arith.CmpIOp(given, f.n, f.n))


@pytest.mark.parametrize("given", [arith.FastMathFlags(6), 6, "nnan,ninf"])
def test_bit_enum(f, given):
    assert "fastmath<nnan,ninf>" in text_of(arith.AddFOp(f.x, f.x, fastmath=given))


def test_no_such_case(f):
    with pytest.raises(ValueError, match=r"CmpIPredicate has eq, ne, .*, not 'less'") as caught:
        arith.cmpi("less", f.n, f.n)
    assert caught.value.__notes__ == ["while making predicate of arith.cmpi"]
    with pytest.raises(ir.MLIRError, match=r"predicate of arith.cmpi cannot be 99"):
        arith.cmpi(99, f.n, f.n)
    with pytest.raises(TypeError):
        arith.cmpi(1.5, f.n, f.n)


def test_a_replaced_builder_takes_effect(f):
    kind = "Arith_CmpIPredicateAttr"
    stock = ir.AttrBuilder.get(kind)
    arith.cmpi(0, f.n, f.n)
    ir.AttrBuilder.insert(kind, lambda x, context: stock(x + 1, context), replace=True)
    try:
        assert arith.CmpIOp(0, f.n, f.n).predicate.value == 1
    finally:
        ir.AttrBuilder.insert(kind, stock, replace=True)


def test_attribute_accessors(f):
    load = LoadOp(f.m, [f.i])
    assert load.alignment is None
    load.alignment = 16
    assert load.alignment.value == 16
    with pytest.raises(TypeError, match="cannot hold"):
        load.alignment = ir.UnitAttr.get()
    assert load.alignment.value == 16
    del load.alignment
    assert "alignment" not in load.attributes
    with pytest.raises(KeyError):
        del load.alignment
    load.alignment = None

    compare = arith.CmpIOp("eq", f.n, f.n)
    with pytest.raises(ValueError, match="mandatory"):
        compare.predicate = None
    with pytest.raises(AttributeError):
        del compare.predicate


def test_unit_attribute(f):
    load = _llvm_ops_gen.LoadOp(f.i32, f.p, volatile_=True, nontemporal=False)
    assert (load.volatile_, load.nontemporal) == (True, False)
    load.volatile_, load.nontemporal = False, True
    assert (load.volatile_, load.nontemporal) == (False, True)


def test_accessors_of_a_malformed_op(f):
    with pytest.raises(IndexError, match="no rhs"):
        _ = ir.Operation.create("arith.addi", operands=[f.n]).opview.rhs
    with pytest.raises(IndexError, match="no step"):
        _ = ir.Operation.create("scf.parallel", operands=[f.i]).opview.step
    with pytest.raises(IndexError, match="no region"):
        _ = ir.Operation.create("scf.for").opview.region


def test_native_properties(f):
    flags = llvm.IntegerOverflowFlags
    for given, text in [(flags.nsw, "overflow<nsw>"), (None, "%arg0 :"), (flags.nuw, "<nuw>")]:
        add = llvm.AddOp(f.n, f.n, given)
        assert text in text_of(add)
    add.overflowFlags = ir.Attribute.parse("#llvm.overflow<nsw>")
    assert add.overflowFlags.value == flags.nsw
    with pytest.raises(ir.MLIRError, match=r"does not fit llvm.add"):
        llvm.add(f.n, f.n, ir.UnitAttr.get())


def test_optional_and_unit_properties(f):
    pointer = ir.Operation.create("t.p", [ir.Type.parse("!ptr.ptr<#ptr.generic_space>")])
    store = ptr.StoreOp(f.n, pointer, 8, True, None, False, "not_atomic")
    assert text_of(store).startswith("ptr.store volatile %arg0, %0 alignment = 8")
    assert store.alignment.value == 8
    del store.alignment
    assert store.alignment is None
    assert "alignment" not in text_of(store)


def test_successors_and_lists_of_lists(f):
    first, second = f.block.create_after(f.i32), f.block.create_after(f.f32, f.f32)
    cases = ir.Attribute.parse("dense<[1, 2]> : vector<2xi32>")
    nested = [[f.n], [f.x, f.x]]
    switch = cf.SwitchOp(f.n, [f.n], nested, None, first, [first, second], case_values=cases)
    flat = cf.SwitchOp(
        f.n, [f.n], [f.n, f.x, f.x], [1, 2], first, [first, second], case_values=cases, ip=False
    )
    assert switch.verify()
    assert list(switch.successors) == [first, first, second]
    assert list(switch.caseOperands) == list(flat.caseOperands) == [f.n, f.x, f.x]
    assert switch.case_operand_segments == flat.case_operand_segments


def test_inferred_types(f):
    assert tensor.extract(f.t, [f.i]).type == f.f32
    assert tensor.dim(f.t, f.i).type == f.index
    metadata = memref.ExtractStridedMetadataOp(f.m)
    assert [str(each.type) for each in metadata.results] == ["memref<f32>", *["index"] * 3]
    assert list(metadata.strides) == [metadata.results[3]]


def test_inference_is_given_only_what_it_expects(f):
    with pytest.raises(ir.MLIRError, match=r"memref of memref.load cannot be of type 'i32'"):
        memref.load(f.n, [])
    with pytest.raises(ir.MLIRError, match=r"source of vector.extract cannot be of type"):
        vector.extract(f.x, [], [0])
    for axis in (-1, 1):
        with pytest.raises(ir.MLIRError, match="out of range for 'tensor<4xf32>'"):
            tosa.concat([f.t, f.t], axis)
    with pytest.raises(ir.MLIRError, match=r"memref.load cannot have 0 operands"):
        ir.Operation.create("memref.load", infer_type=True)
    assert len(f.block.operations) == 0


def test_inference_that_depends_on_a_constant(f):
    def reshape(*sizes):
        values = ir.Attribute.parse(f"dense<{list(sizes)}> : tensor<2xindex>")
        return tosa.reshape(f.t, tosa.const_shape(ir.Type.parse("!tosa.shape<2>"), values))

    assert reshape(2, -1).type.shape == [2, 2]
    with pytest.raises(ir.MLIRError):
        reshape(0, -1)


def test_subclasses(f):
    class Meta(type(ir.OpView)):
        pass

    class Twice(arith.AddIOp, metaclass=Meta):
        def __init__(self, value):
            super().__init__(value, value)
            self.note = "twice"

    class Renamed(arith.AddIOp):
        OPERATION_NAME = "t.add"

    twice = Twice(f.n)
    assert (twice.name, twice.rhs, twice.note) == ("arith.addi", f.n, "twice")
    assert Renamed(f.n, f.n).name == "t.add"


def test_a_patched_constructor_is_called(f, monkeypatch):
    original = arith.SubIOp.__init__
    monkeypatch.setattr(arith.SubIOp, "__init__", lambda self, a, b: original(self, b, a))
    one = arith.constant(f.i32, 1)
    assert arith.SubIOp(f.n, one).lhs == one


def test_a_function_as_a_method(f):
    class Number(ir.Value):
        __add__ = arith.addi

    assert (Number(f.n) + f.n).owner.name == "arith.addi"


def test_an_uninitialized_view_raises(f):
    with pytest.raises(RuntimeError):
        _ = arith.AddIOp.__new__(arith.AddIOp).lhs


NATIVE_BUILDERS = [
    (arith.ConstantOp, lambda f: (f.i32, -5), "arith.constant -5 : i32"),
    (arith.ConstantOp, lambda f: (f.f32, 0.5), "arith.constant 5.000000e-01 : f32"),
    (arith.ConstantOp, lambda f: (f.f32, 1), "arith.constant 1.000000e+00 : f32"),
    (arith.ConstantOp, lambda f: (f.i1, True), "arith.constant true"),
    (arith.ConstantOp, lambda f: (None, ir.IntegerAttr.get(f.index, 3)), "constant 3 : index"),
    (scf.ForOp, lambda f: (f.n, f.n, f.n), "(%arg0: i32):"),
    (
        scf.ForOp,
        lambda f: (f.i, f.i, f.i, iter([f.x, f.n])),
        "(index, index, index, f32, i32) -> (f",
    ),
    (scf.ForOp, lambda f: (f.i, f.i, f.i, f.x), "(index, index, index, f32) -> f32"),
    (func.CallOp, lambda f: (f.pair, [f.n]), "callee = @pair"),
    (func.CallOp, lambda f: ([f.i32], "g"), "{callee = @g}> : () -> i32"),
    (func.CallOp, lambda f: ((), ir.FlatSymbolRefAttr.get("g"), [f.x]), "@g}> : (f32) -> ()"),
]


@pytest.mark.parametrize(("cls", "arguments", "expected"), NATIVE_BUILDERS)
def test_native_builders(f, cls, arguments, expected):
    op = cls(*arguments(f), loc=ir.Location.name("here"))
    assert list(f.block.operations) == [op]
    assert op.location == ir.Location.name("here")
    generic = cls is not arith.ConstantOp
    assert expected in op.clone(ip=False).get_asm(print_generic_op_form=generic)


def test_a_type_serves_for_an_attribute_without_a_builder(f):
    function = func.FuncOp("g", ([], []), visibility="private", ip=False)
    function.function_type = signature = ir.FunctionType.get([ir.IndexType.get()], [])
    assert function.function_type == ir.TypeAttr.get(signature) and function.verify()
    with pytest.raises(ValueError, match="function_type"):
        function.function_type = ir.IndexType.get(ir.Context())
