"""Runs that the CPU provider can do, so that Quoin must not fail them."""

from typing import Any

import numpy as np
import pytest
from agreement import RELEASE, agree, floats, in_opset, integers, without_ranks
from builder import Builder
from onnx import TensorProto, helper

NO_AXES = integers([])


@pytest.mark.skipif(RELEASE < (1, 32), reason="the CPU provider needs new keys")
@pytest.mark.parametrize(("tokens", "cached"), [(1, 5), (1, 70), (3, 3), (2, 9)])
@pytest.mark.parametrize("key_heads", [1, 2])
def test_attention_reads_another_layers_cache(
    rng: np.random.Generator, tokens: int, cached: int, key_heads: int
) -> None:
    b = Builder(rng)
    q = b.node("MatMul", b.input(b.values([1, tokens, 8]) / 4), b.values([8, 64]) / 4)
    new = [b.input(b.values([1, 0, key_heads * 16])) for _ in "kv"]
    caches = [b.input(b.values([1, key_heads, cached, 16]) / 4) for _ in "kv"]
    lengths = b.input(np.array([cached - 1], np.int32)), b.input(np.array(cached, np.int32))
    attributes = {"domain": "com.microsoft", "num_heads": 4, "kv_num_heads": key_heads}
    results = b.multiple(3, "GroupQueryAttention", q, *new, *caches, *lengths, **attributes)
    agree(b.model(*results), b.feeds)


@pytest.mark.parametrize("op", ["Relu", "Softmax", "Add", "MatMul", "Conv"])
@pytest.mark.parametrize("outer", [False, True])
def test_the_body_of_a_sequence_map(rng: np.random.Generator, op: str, outer: bool) -> None:
    b = Builder(rng)
    weights = b.values([4, 4, 1] if op == "Conv" else [4, 4])
    body = Builder(rng)
    body.inputs.append(helper.make_tensor_value_info("item", TensorProto.FLOAT, [None, 4, 4]))
    operands = [] if op in ("Relu", "Softmax") else [b.name(weights) if outer else weights]
    graph = body.model(body.node(op, "item", *operands)).graph
    graph.output[0].type.tensor_type.elem_type = TensorProto.FLOAT
    items = b.node("SequenceConstruct", *(b.input(b.values([n, 4, 4])) for n in (1, 3, 2)))
    y = b.node("ConcatFromSequence", b.node("SequenceMap", items, body=graph), axis=0)
    agree(b.model(y), b.feeds)


@pytest.mark.parametrize(
    ("axis", "shapes"),
    [
        (2, [[1, 2, 0, 1], [1, 2, 3, 4]]),
        (2, [[1, 2, 3, 4], [1, 2, 0, 1]]),
        (2, [[1, 2, 3, 4], [0, 0, 0, 0], [1, 2, 1, 4]]),
        (1, [[1, 0, 3, 4], [1, 2, 3, 4]]),
        (0, [[0, 2, 3, 4], [0, 2, 3, 4]]),
        (3, [[1, 2, 0, 4], [1, 2, 0, 3]]),
    ],
)
def test_concat_of_empty_tensors(
    rng: np.random.Generator, axis: int, shapes: list[list[int]]
) -> None:
    b = Builder(rng)
    y = b.node("Concat", *(b.input(b.values(shape)) for shape in shapes), axis=axis)
    filled = {name: b.values([1, 2, 3, 4]) for name in b.feeds}
    agree(b.model(y), b.feeds, filled, b.feeds)


@pytest.mark.parametrize("pads", [(2, 2), (3, 0), (0, 4)])
@pytest.mark.parametrize("axes", [1, 2])
@pytest.mark.parametrize("fill", [0, 1.5])
def test_a_convolution_of_padding_alone(
    rng: np.random.Generator, pads: tuple[int, int], axes: int, fill: float
) -> None:
    b = Builder(rng)
    rest = [5] * (axes - 1)
    x = b.input(b.values([1, 4, 0, *rest]))
    amounts = integers([[0, 0, amount] + [0] * len(rest) for amount in pads]).ravel()
    padded = b.node("Pad", x, amounts, floats(fill))
    model = b.model(b.node("Conv", padded, b.values([8, 4] + [3] * axes), b.values([8])))
    agree(model, b.feeds, {x: b.values([1, 4, 6, *rest])}, b.feeds, takes=["Conv"])


@pytest.mark.parametrize("shape", [[0, 3, 4], [2, 0, 4]])
@pytest.mark.parametrize(
    ("op", "operands", "attributes"),
    [
        ("Softmax", [], {"axis": 1}),
        ("Transpose", [], {}),
        ("Flatten", [], {"axis": 2}),
        ("Reshape", [integers([-1, 2])], {}),
        ("Expand", [integers([2, 1, 1, 1])], {}),
        ("Slice", [integers([1]), integers([9]), integers([1])], {}),
        ("Pad", [integers([1, 1, 0, 0, 1, 0])], {}),
        ("ReduceSum", [integers([0, 1])], {}),
        ("ReduceMax", [integers([1])], {}),
        ("ReduceMean", [integers([2])], {}),
        ("LayerNormalization", [floats([1, 2, 3, 4])], {}),
        ("Add", [floats([1, 2, 3, 4])], {}),
    ],
)
def test_a_node_on_an_empty_tensor(
    rng: np.random.Generator,
    shape: list[int],
    op: str,
    operands: list[Any],
    attributes: dict[str, Any],
) -> None:
    b = Builder(rng)
    x = b.input(b.values(shape))
    y = b.node(op, b.node("MatMul", x, b.values([4, 4])), *operands, **attributes)
    agree(b.model(y), b.feeds, {x: b.values([2, 3, 4])}, b.feeds)


@pytest.mark.parametrize("fed", [False, True])
@pytest.mark.parametrize(
    ("op", "before", "attributes"),
    [
        ("ReduceSum", [], {}),
        ("ReduceSum", [], {"noop_with_empty_axes": 1}),
        ("ReduceMean", [], {"keepdims": 0}),
        ("ReduceMax", [], {"noop_with_empty_axes": 1}),
        ("Squeeze", [], {}),
        ("Unsqueeze", [], {}),
        ("Expand", [], {}),
        ("Slice", [NO_AXES, NO_AXES], {}),
        ("Pad", [NO_AXES, floats(0)], {}),
    ],
)
def test_an_empty_list_of_axes(
    rng: np.random.Generator, fed: bool, op: str, before: list[Any], attributes: dict[str, Any]
) -> None:
    b = Builder(rng)
    x = b.node("MatMul", b.input(b.values([2, 1, 4])), b.values([4, 4]))
    axes = b.input(NO_AXES) if fed else NO_AXES
    agree(b.model(b.node(op, x, *before, axes, **attributes)), b.feeds)


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize("formula", ["Div", "Sqrt", "Mul"])
@pytest.mark.parametrize("discarding", ["Where", "Gather", "Slice"])
def test_shape_arithmetic_discards_what_is_no_size(
    rng: np.random.Generator, rows: int, formula: str, discarding: str
) -> None:
    """With that many rows, an infinity, a NaN or 1e30 is cast to an integer and never used."""
    b = Builder(rng)
    x = b.input(b.values([rows, 4]))
    count = b.node("Slice", b.node("Shape", x), integers([0]), integers([1]))
    real = b.node("Sub", b.node("Cast", count, to=TensorProto.FLOAT), floats(rows))
    wild = {
        "Div": lambda: b.node("Div", floats(8), real),
        "Sqrt": lambda: b.node("Sqrt", b.node("Sub", real, floats(1))),
        "Mul": lambda: b.node("Mul", b.node("Add", real, floats(1)), floats(1e30)),
    }[formula]()
    wild = b.node("Cast", wild, to=TensorProto.INT64)
    if discarding == "Where":
        size = b.node("Where", b.node("Equal", count, integers([rows])), count, wild)
    else:
        bounds = integers([[1]] if discarding == "Gather" else [[1], [2]])
        size = b.node(discarding, b.node("Concat", wild, count, axis=0), *bounds)
    target = b.node("Concat", size, integers([2, 2]), axis=0)
    y = b.node("Reshape", b.node("MatMul", x, b.values([4, 4])), target, allowzero=1)
    agree(b.model(y), b.feeds)


@pytest.mark.parametrize(
    ("op", "operands"),
    [
        ("Relu", []),
        ("Softmax", []),
        ("Transpose", []),
        ("Flatten", []),
        ("Squeeze", []),
        ("Add", [floats([1, 2, 3, 4])]),
        ("MatMul", [floats(np.eye(4))]),
        ("LayerNormalization", [floats([1, 2, 3, 4])]),
        ("ReduceSum", [integers([-1])]),
        ("Unsqueeze", [integers([0, -1])]),
        ("Reshape", [integers([-1, 2])]),
        ("Slice", [integers([1]), integers([3]), integers([-1])]),
    ],
)
@pytest.mark.parametrize("before", ["MatMul", "Mul"])
def test_a_rank_that_only_a_run_knows(
    rng: np.random.Generator, before: str, op: str, operands: list[Any]
) -> None:
    b = Builder(rng)
    x = b.input(b.values([4]))
    y = b.node(
        op, b.node(before, x, b.values([4, 4] if before == "MatMul" else [4]) / 4), *operands
    )
    shapes = [[3, 4], [4], [2, 1, 3, 4], [2, 1, 3, 1, 2, 2, 4], [2, 2, 1, 2, 1, 2, 1, 2, 4], [3, 4]]
    agree(without_ranks(b.model(y)), *({x: b.values(shape)} for shape in shapes))


def test_attention_of_a_rank_that_only_a_run_knows(rng: np.random.Generator) -> None:
    b = Builder(rng)
    q, k, v = (b.input(b.values([4, 4]) / 4) for _ in range(3))
    model = b.model(b.node("MatMul", b.node("Softmax", b.node("MatMul", q, k)), v))
    shapes = [(q, [4]), (k, [4]), (v, [4]), (q, [2, 3, 2, 1, 2, 5, 4])]
    runs = (b.feeds | {name: b.values(shape) / 4} for name, shape in shapes)
    agree(without_ranks(model), b.feeds, *runs)


@pytest.mark.parametrize("opset", [13, 21])
def test_a_shape_of_a_length_that_only_a_run_knows(rng: np.random.Generator, opset: int) -> None:
    b = Builder(rng)
    x, target = b.input(b.values([16, 8])), b.input(integers([128]))
    y = b.node("Reshape", b.node("MatMul", x, b.values([8, 8])), target)
    model = in_opset(opset, b.model(b.node("Transpose", b.node("Add", y, floats([1, 2])))))
    targets = [[64, 2], [4, 16, 2], [2] * 7, [64, 2]]
    agree(model, *(b.feeds | {target: integers(each)} for each in targets))
