# What the first release of mlir-pygen wrote. Every later release must load it, so never change it.
from mlir.dialects import _ods_tables

_Dialect = _ods_tables.define_dialect(globals(), "kept")

# fmt: off
_ods_tables.define_enums(globals(), 1, "kept", (
    ("Side", "a side", "", (("left", 0, "left"), ("right", 1, "right"))),
), (
    ("Kept_Side", "Side", 32, "", ""),
    ("Kept_SideAttr", "Side", 0, "#kept.side<", ">"),
))

_ods_tables.define_ops(globals(), 1, (
    ("kept.pick", "PickOp", "pick", "sources", True, False, (
        ("result", "one", "picked", "picked", "picked", "", "member 3", ""),
        ("result", "one", "count", "count", "count", "IndexType", "type index", ""),
        ("result", "one", "", "_gen_res_2", "_gen_res_2", "", "first operand", ""),
        ("operand", "one", "from", "from_", "from_", "", "", "float"),
        ("operand", "optional", "orElse", "orElse", "or_else", "", "", ""),
        ("operand", "nested", "groups", "groups", "groups", "", "sizes", ""),
        ("attribute", "one", "sizes", "sizes", "sizes", "", "DenseI32ArrayAttr", ""),
        ("attribute", "defaulted", "side", "side", "side", "", "Kept_SideAttr", ""),
        ("attribute", "unit", "fast", "fast", "fast", "UnitAttr", "UnitAttr", ""),
        ("property", "one", "hand", "hand", "hand", "", "Kept_Side", ""),
        ("successor", "many", "next", "next", "next", "", "", ""),
        ("region", "many", "bodies", "num_bodies", "num_bodies", "", "bodies", ""),
    ), "picks one"),
))
