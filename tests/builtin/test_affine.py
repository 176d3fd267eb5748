from concurrent.futures import ThreadPoolExecutor

import pytest

from mlir import ir

pytestmark = pytest.mark.usefixtures("context")

AffineExpr, AffineMap, IntegerSet = ir.AffineExpr, ir.AffineMap, ir.IntegerSet
dim, symbol, constant = AffineExpr.get_dim, AffineExpr.get_symbol, AffineExpr.get_constant


def sample_map():
    return AffineMap.get(2, 1, [dim(0) + symbol(0), dim(1), constant(3)])


def sample_set():
    return IntegerSet.get(2, 1, [dim(0) - symbol(0), dim(1)], [True, False])


@pytest.mark.parametrize(
    ("make", "text", "cls"),
    [
        (lambda: dim(0) + dim(1), "d0 + d1", ir.AffineAddExpr),
        (lambda: 1 + dim(0), "d0 + 1", ir.AffineAddExpr),
        (lambda: dim(0) - symbol(1), "d0 - s1", ir.AffineAddExpr),
        (lambda: dim(0) - 2, "d0 - 2", ir.AffineAddExpr),
        (lambda: 1 - dim(0), "-d0 + 1", ir.AffineAddExpr),
        (lambda: 2 * dim(0), "d0 * 2", ir.AffineMulExpr),
        (lambda: dim(0) % 2, "d0 mod 2", ir.AffineModExpr),
        (lambda: 2 % symbol(0), "2 mod s0", ir.AffineModExpr),
        (lambda: AffineExpr.get_floor_div(dim(0), 2), "d0 floordiv 2", ir.AffineFloorDivExpr),
        (lambda: AffineExpr.get_ceil_div(3, dim(0)), "3 ceildiv d0", ir.AffineCeilDivExpr),
        (lambda: ir.AffineMulExpr.get(dim(0), symbol(0)), "d0 * s0", ir.AffineMulExpr),
        (lambda: ir.AffineAddExpr.get(dim(0), constant(0)), "d0", ir.AffineDimExpr),
        (lambda: constant(2) * 3, "6", ir.AffineConstantExpr),
        (lambda: (dim(0) + dim(1)).shift_dims(2, 3, offset=1), "d0 + d4", ir.AffineAddExpr),
        (lambda: symbol(0).shift_symbols(1, 2), "s2", ir.AffineSymbolExpr),
        (lambda: (dim(2) + dim(1)).compose(sample_map()), "d1 + 3", ir.AffineAddExpr),
        (
            lambda: AffineExpr.simplify_affine_expr(dim(0) + dim(1) - 2 * dim(0) + dim(0), 2, 0),
            "d1",
            ir.AffineDimExpr,
        ),
    ],
)
def test_expressions(make, text, cls):
    expression = make()
    assert (str(expression), repr(expression)) == (text, f"AffineExpr({text})")
    assert type(expression) is cls
    assert expression == make() and hash(expression) == hash(make())


def test_parts_of_expressions():
    product = (dim(3) + symbol(2)) * 5
    assert (product.lhs.lhs.position, product.lhs.rhs.position, product.rhs.value) == (3, 2, 5)
    assert ir.AffineBinaryExpr(expr=product) == product
    with pytest.raises(ValueError, match="AffineAddExpr"):
        ir.AffineAddExpr(product)
    with pytest.raises(TypeError):
        product + 1.5


def test_maps():
    sample = sample_map()
    assert repr(sample) == "AffineMap((d0, d1)[s0] -> (d0 + s0, d1, 3))"
    assert (sample.n_dims, sample.n_symbols, sample.n_inputs) == (2, 1, 3)
    assert str(sample.get_submap([2, 1])) == "(d0, d1)[s0] -> (3, d1)"
    assert str(sample.get_major_submap(1)) == "(d0, d1)[s0] -> (d0 + s0)"
    assert str(sample.get_minor_submap(2)) == "(d0, d1)[s0] -> (d1, 3)"
    assert (
        str(sample.get_major_submap(0)) == str(sample.get_minor_submap(0)) == "(d0, d1)[s0] -> ()"
    )
    assert str(sample.replace(symbol(0), constant(4), 2, 0)) == "(d0, d1) -> (d0 + 4, d1, 3)"
    assert str(AffineMap.get_constant(7)) == "() -> (7)"
    assert AffineMap.get_empty() == AffineMap.get_permutation([]) == AffineMap.get_identity(0)


def test_permutations():
    swap, minor = AffineMap.get_permutation([1, 0]), AffineMap.get_minor_identity(3, 2)
    assert (str(swap), str(minor)) == ("(d0, d1) -> (d1, d0)", "(d0, d1, d2) -> (d1, d2)")
    assert (swap.is_permutation, minor.is_permutation) == (True, False)
    assert minor.is_projected_permutation and not sample_map().is_projected_permutation
    for positions in ([1, 1], [0, 2], [-1, 0]):
        with pytest.raises(RuntimeError, match="each of 0 to 1 once"):
            AffineMap.get_permutation(positions)


def test_compress_unused_symbols(context):
    maps = [AffineMap.get(1, 3, [symbol(2)]), AffineMap.get(1, 3, [dim(0)])]
    compressed = AffineMap.compress_unused_symbols(maps, context)
    assert list(map(str, compressed)) == ["(d0)[s0] -> (s0)", "(d0)[s0] -> (d0)"]
    assert AffineMap.compress_unused_symbols([], context) == []
    with ThreadPoolExecutor(1) as without_a_context:
        assert (
            without_a_context.submit(AffineMap.compress_unused_symbols, maps).result() == compressed
        )


def test_sets():
    sample = sample_set()
    assert repr(sample) == "IntegerSet((d0, d1)[s0] : (d0 - s0 == 0, d1 >= 0))"
    assert (sample.n_dims, sample.n_symbols, sample.n_inputs) == (2, 1, 3)
    assert (sample.n_equalities, sample.n_inequalities) == (1, 1)
    replaced = sample.get_replaced([dim(0), dim(0)], [constant(2)], 1, 0)
    assert str(replaced) == "(d0) : (d0 - 2 == 0, d0 >= 0)"
    assert IntegerSet.get_empty(1, 1).is_canonical_empty and not sample.is_canonical_empty


@pytest.mark.parametrize("make", [lambda: dim(0) + 1, sample_map, sample_set])
def test_capsules(make, context):
    original = make()
    copy = type(original)._CAPICreate(original._CAPIPtr)
    assert copy == original and copy.context is context


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: dim(-1), "position"),
        (lambda: symbol(2**32), "position"),
        (lambda: dim(0).shift_dims(2**31, 1), "between"),
        (lambda: dim(0).shift_dims(1, -1), "shift"),
        (lambda: AffineExpr.simplify_affine_expr(dim(1), 1, 0), "d1 is out of range"),
        (lambda: AffineMap.get(1, 0, [dim(1) + 1]), "d1 is out of range"),
        (lambda: AffineMap.get(1, 0, [symbol(0)]), "s0 is out of range"),
        (lambda: AffineMap.get(-1, 0, []), "dimensions"),
        (lambda: AffineMap.get_identity(2**31), "n_dims"),
        (lambda: AffineMap.get_minor_identity(1, 2), "n_results"),
        (lambda: sample_map().get_submap([3]), "position 3"),
        (lambda: sample_map().get_major_submap(3), "n_results"),
        (lambda: sample_map().get_minor_submap(-1), "n_results"),
        (lambda: sample_map().replace(dim(0), dim(0), 1, 1), "d1 is out of range"),
        (
            lambda: AffineMap.compress_unused_symbols([sample_map(), AffineMap.get_empty()]),
            "different dimensions",
        ),
        (lambda: IntegerSet.get(1, 0, [], []), "empty"),
        (lambda: IntegerSet.get(1, 0, [dim(0)], []), "eq_flags"),
        (lambda: IntegerSet.get(0, 0, [dim(0)], [True]), "d0 is out of range"),
        (lambda: sample_set().get_replaced([dim(0)], [dim(0)], 1, 0), "dim_exprs"),
        (lambda: sample_set().get_replaced([dim(0)] * 2, [], 1, 0), "symbol_exprs"),
        (lambda: dim(0) + dim(0, ir.Context()), "context"),
        (lambda: dim(0).compose(AffineMap.get_identity(1, ir.Context())), "context"),
        (lambda: AffineMap.get(1, 0, [dim(0, ir.Context())]), "context"),
        (lambda: sample_map().replace(dim(0), dim(0, ir.Context()), 2, 1), "context"),
        (lambda: IntegerSet.get(1, 0, [dim(0)], [True], ir.Context()), "context"),
    ],
)
def test_bad_arguments(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_nesting_is_limited():
    nested = dim(0)
    with pytest.raises(ValueError, match="nest"):
        for _ in range(50_000):
            nested = AffineExpr.get_floor_div(nested, symbol(0))
    assert str(nested).count("floordiv") >= 500


@pytest.mark.parametrize("step", [" floordiv s0", " mod s0", " * s0", " + d0 * s0 - s0"])
def test_long_chains_in_text_are_refused(step):
    def module(steps):
        return f"module attributes {{a.map = affine_map<(d0)[s0] -> (d0{step * steps})>}} {{}}"

    assert "affine_map" in str(ir.Module.parse(module(500)))
    with pytest.raises(ir.MLIRError, match="nests"):
        ir.Module.parse(module(200_000))


def test_expressions_on_which_the_simplifier_faults():
    with pytest.raises(ValueError, match="cannot simplify"):
        AffineExpr.get_floor_div(dim(0) * -(2**63), -1)
    divisor = AffineExpr.get_floor_div(constant(2**32) % -1, dim(1))
    quotient = AffineExpr.get_ceil_div(symbol(1), symbol(1))
    for step in (dim(0) + symbol(0), divisor, symbol(1)):
        quotient = AffineExpr.get_ceil_div(quotient, step)
    with pytest.raises(ValueError, match="cannot simplify"):
        AffineExpr.simplify_affine_expr(quotient, 2, 2)
