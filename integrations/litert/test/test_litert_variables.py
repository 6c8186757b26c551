"""Models that keep state between runs, as streaming ones do."""

from typing import Any

import numpy as np
import pytest
import tflite_nodes as nodes
from tflite_forms import convert, store_halves
from tflite_net import Net, Node, Tensor, constant, options, run, write
from tflite_runs import Delegated, assert_close, reference

STATE = (1, 4, 1, 8)


def handle(net: Net, name: str) -> Tensor:
    given = options("VarHandle", container="", sharedName=name)
    net.nodes.append(Node("VAR_HANDLE", [], [Tensor("resource")], given))
    return net.nodes[-1].outputs[0]


def assign(net: Net, name: str, value: Tensor) -> None:
    net.nodes.append(Node("ASSIGN_VARIABLE", [handle(net, name), value], []))


def read(net: Net, name: str, shape: Any = STATE, dtype: str = "float32") -> Tensor:
    value = net.add("READ_VARIABLE", handle(net, name), dtype=dtype)
    value.shape = shape
    return value


def start(**values: Any) -> tuple[Net, Net]:
    """A main subgraph, and the one that it calls once to give the variables these values."""
    main, first = Net(), Net()
    main.nodes.append(Node("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1)))
    for name, value in values.items():
        assign(first, name, constant(value))
    return main, first


def check_runs(main: Net, first: Net, batches: Any = (1,) * 6, **given: Any) -> Delegated:
    content = write(main, first)
    ours, theirs = Delegated(content, **given), reference(content)
    for batch in batches:
        arrays = [main.random.random((batch, *x.shape[1:]), "f") for x in main.feeds]
        for got, want in zip(ours(*arrays), run(theirs, arrays), strict=True):
            assert_close(got, want)
    return ours


@pytest.mark.parametrize(
    "excluded", ["", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE", "CONCATENATION", "CONV_2D"]
)
def test_streaming_convolutions(excluded: str) -> None:
    main, first = start(a=np.zeros(STATE), b=np.ones(STATE))
    store_halves(first)
    x = main.input(1, 1, 1, 8)
    for name in "ab":
        window = nodes.concatenate(main, 1, read(main, name), x)
        window.shape = (1, 5, 1, 8)
        kept = main.add("SLICE", window, [0, 1, 0, 0], list(STATE))
        kept.shape = STATE
        assign(main, name, kept)
        x = nodes.convolve(main, window, (8, 5, 1, 8), padding=1)
        x.shape = (1, 1, 1, 8)
    main.outputs = [x]
    ours = check_runs(main, first, exclude_ops=excluded)
    assert {name for name, _ in ours.left} == {"CALL_ONCE", "DEQUANTIZE", *excluded.split()}
    assert excluded or len(ours.parts) == 1


@pytest.mark.parametrize("excluded", ["", "TANH", "READ_VARIABLE"])
def test_reads_and_assignments_keep_their_order(excluded: str) -> None:
    main, first = start(a=np.zeros(STATE), b=np.ones(STATE))
    x, old_a, old_b = main.input(*STATE), read(main, "a"), read(main, "b")
    assign(main, "a", old_b)
    assign(main, "b", x)
    bent = main.add("TANH", nodes.combine(main, "ADD", read(main, "b"), old_a))
    assign(main, "b", bent)
    for tensor in main.computed():
        tensor.shape = STATE if tensor.dtype == "float32" else ()
    main.outputs = [old_a, bent, read(main, "a"), read(main, "b")]
    ours = check_runs(main, first, exclude_ops=excluded)
    assert {name for name, _ in ours.left} == {"CALL_ONCE", *excluded.split()}


def test_state_outlives_a_resize_and_a_scalar_stays_with_litert() -> None:
    main, first = start(total=np.zeros(STATE), count=0.0)
    count = nodes.combine(main, "ADD", read(main, "count", ()), 1.0)
    assign(main, "count", count)
    mean = nodes.reduce(main, "MEAN", main.input(*STATE), [0], True)
    total = nodes.combine(main, "ADD", read(main, "total"), mean)
    assign(main, "total", total)
    main.outputs = [nodes.combine(main, "DIV", total, count)]
    mean.shape = total.shape = main.outputs[0].shape = STATE
    ours = check_runs(main, first, (1, 1, 3, 2, 1))
    assert ours.left[1:] == [("READ_VARIABLE", "its shape is not fixed")]


def test_codes() -> None:
    net = Net()
    bent = net.add("TANH", net.input(*STATE))
    convert(net, "int8")
    assign(net, "a", bent)
    net.outputs = [read(net, "a", dtype="int8")]
    net.outputs[0].scales, net.outputs[0].zero_points = 0.3, 7  # LiteRT copies the codes.
    ours, arrays = Delegated(write(net)), net.feeds.values()
    assert not ours.left
    assert_close(ours(*arrays)[0], run(reference(write(net)), arrays)[0], codes=1)


def test_a_variable_that_was_never_assigned_is_an_error() -> None:
    net = Net()
    nodes.combine(net, "ADD", read(net, "a"), net.input(*STATE))
    with pytest.raises(RuntimeError, match="READ_VARIABLE"):
        Delegated(write(net))(*net.feeds.values())
