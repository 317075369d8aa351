"""The kernel that finds the leaves of many rows at once, with no branch on any row's values.

It is QuickScorer (Lucchese et al., 2015). A tree's leaves are put in order from left to right, and
each row has a bit for each. A split that the row is above rules out all leaves on the split's left.
After all splits, in any order, the row's leaf is the first one that remains.

One tree's work is written in LLVM's portable vectors. numba's own loops would keep the bits in
memory and look up one value at a time, which takes several times as long.
"""

from typing import Any, no_type_check

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from nilmtk_crf.support.compiling import kernel

LANES = 64  # rows that go through a tree together
GROUP = 16  # leaves whose bits share a word; the leftmost has the highest bit

_INT, _FLOAT = ir.IntType(32), ir.FloatType()
_INTS, _FLOATS = ir.VectorType(_INT, LANES), ir.VectorType(_FLOAT, LANES)


@kernel
def add_trees(
    lefts: np.ndarray,  # (trees, groups, splits) int32: the bits of the leaves on a split's left
    features: np.ndarray,  # (trees, splits)
    thresholds: np.ndarray,  # (trees, splits)
    values: np.ndarray,  # (trees, groups, GROUP) from left to right
    table: np.ndarray,  # (features, a multiple of LANES)
    sums: np.ndarray,  # (outputs, a multiple of LANES); tree `t` adds to `t % outputs`
) -> None:
    for row in range(0, sums.shape[1], LANES):
        for first in range(0, len(values), len(sums)):
            for output in range(len(sums)):
                tree = first + output
                _add_tree(lefts, features, thresholds, values, table, sums, tree, output, row)


@intrinsic
@no_type_check  # numba passes types here, and the first argument is its own
def _add_tree(_, lefts, features, thresholds, values, table, sums, tree, output, row):
    """Add one tree's values to one output, for the LANES rows from `row` on."""
    return types.void(lefts, features, thresholds, values, table, sums, tree, output, row), _emit


def _emit(context: Any, code: ir.IRBuilder, signature: Any, args: Any) -> None:
    lefts, features, thresholds, values, table, sums = range(6)
    tree, output, row = args[6:]
    arrays = [context.make_array(signature.args[i])(context, code, args[i]) for i in range(6)]

    def place(array: int, *index: Any) -> Any:
        return cgutils.get_item_pointer(context, code, signature.args[array], arrays[array], index)

    _, n_groups, n_splits = cgutils.unpack_tuple(code, arrays[lefts].shape)
    found = cgutils.alloca_once_value(code, _FLOATS(None))
    # From right to left, so that the first group in which a leaf remains has the last word.
    with cgutils.for_range(code, n_groups) as groups:
        group = code.sub(code.sub(n_groups, row.type(1)), groups.index)
        ruled_out = cgutils.alloca_once_value(code, _INTS(0))
        with cgutils.for_range(code, n_splits) as splits:
            split = splits.index
            left = code.load(place(lefts, tree, group, split))
            # In a large tree, most splits have no leaf of this group on their left.
            with code.if_then(code.icmp_unsigned("!=", left, _INT(0)), likely=True):
                column = _load(code, place(table, code.load(place(features, tree, split)), row))
                threshold = code.load(place(thresholds, tree, split))
                above = code.fcmp_ordered(">", column, _in_all_lanes(code, threshold))
                bits = code.select(above, _in_all_lanes(code, left), _INTS(0))
                code.store(code.or_(code.load(ruled_out), bits), ruled_out)
        first = _first_leaf(code, code.load(ruled_out))
        value = _take(code, place(values, tree, group, row.type(0)), first)
        remains = code.icmp_signed("<", first, _INTS(GROUP))
        code.store(code.select(remains, value, code.load(found)), found)
    start = place(sums, output, row)
    total = code.fadd(_load(code, start), code.load(found))
    code.store(total, code.bitcast(start, _FLOATS.as_pointer()), align=4)


def _load(code: ir.IRBuilder, start: Any, count: int = LANES) -> Any:
    return code.load(code.bitcast(start, ir.VectorType(_FLOAT, count).as_pointer()), align=4)


def _in_all_lanes(code: ir.IRBuilder, number: Any) -> Any:
    first = code.insert_element(ir.VectorType(number.type, LANES)(None), number, _INT(0))
    return code.shuffle_vector(first, first, _INTS(None))


def _first_leaf(code: ir.IRBuilder, ruled_out: Any) -> Any:
    """Past the group's end if none remains. A number's exponent as a float is its highest bit."""
    remaining = code.sitofp(code.xor(ruled_out, _INTS(2**GROUP - 1)), _FLOATS)
    exponent = code.lshr(code.bitcast(remaining, _INTS), _INTS(23))
    return code.sub(_INTS(127 + GROUP - 1), exponent)


def _take(code: ir.IRBuilder, values: Any, leaves: Any) -> Any:
    """`values[leaves]`, from one half of the group at a time: AVX2 shuffles eight numbers."""
    half, halves = GROUP // 2, []
    within = code.and_(leaves, _INTS(half - 1))
    for start in (0, half):
        choices, taken = _load(code, code.gep(values, [_INT(start)]), half), _FLOATS(None)
        for lane in map(_INT, range(LANES)):
            choice = code.extract_element(choices, code.extract_element(within, lane))
            taken = code.insert_element(taken, choice, lane)
        halves.append(taken)
    return code.select(code.icmp_signed("<", leaves, _INTS(half)), *halves)
