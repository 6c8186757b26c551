"""The delegate among LiteRT's other parts: options, resizes, subgraphs, threads and bad models."""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import tflite_nodes as nodes
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from flatbuffers import flexbuffers
from tflite_forms import compress, convert
from tflite_net import Activation, Net, Node, Tensor, constant, options, run, write
from tflite_runs import Delegated, assert_agrees, assert_close, check, delegate, reference
from tflite_samples import encoder, image_network

ATTENTION = "odml.scaled_dot_product_attention"
NEWER_ATTENTION = schema.StableHLOCompositeOptionsT(ATTENTION, 0, [0], version=2)


def sample(form: str = "f32") -> tuple[bytes, Any]:
    net = convert(image_network(Net()), form)
    (image,) = net.feeds.values()
    return write(net), image


@pytest.mark.parametrize(
    "given, message",
    [
        ({"speed": 1}, "no option speed"),
        *[({"threads": text}, "threads must be") for text in ("", "-1", "2x", 65536, 10**30)],
        ({"max_level": "avx3"}, "avx3"),
        ({"exclude_ops": "ADD,Conv"}, "names Conv"),
        ({"f32_winograd": "yes"}, "0 or 1"),
        ({"bf16": "2"}, "bf16 must be 0 or 1"),
        ({"profile_file": Path(__file__, "x")}, "cannot write"),
    ],
)
def test_bad_option(given: dict[str, Any], message: str) -> None:
    with pytest.raises(ValueError, match=message):
        delegate(**given)


def test_excluded_operators_stay_with_xnnpack() -> None:
    content, x = sample("f16")
    ours = Delegated(content, exclude_ops="DEPTHWISE_CONV_2D, MEAN")
    assert {name for name, why in ours.left if "exclude_ops" in why} == {
        "DEPTHWISE_CONV_2D",
        "MEAN",
    }
    assert {name for name, why in ours.left if "LiteRT reads" in why} == {"DEQUANTIZE"}
    for batch in (1, 3):
        assert_agrees(ours, content, [np.repeat(x, batch, 0)])


def test_codes_are_the_same_on_every_level_and_thread_count() -> None:
    content, x = sample("int8_by_channel")
    (want,) = Delegated(content, max_level="scalar")(x)
    for threads in (1, 2, 5):
        assert_close(Delegated(content, threads)(x)[0], want)


def test_bf16_rounds_only_where_it_is_asked_to(tmp_path: Path) -> None:
    net = Net()
    nodes.connect(net, nodes.convolve(net, net.input(1, 16, 16, 64), (64, 1, 1, 64)), (64, 64))
    content, (x,) = write(convert(net, "f32")), net.feeds.values()
    (want,) = run(reference(content), [x])
    exact = Delegated(content)  # Of the same model, so the two could share their weights.
    (got,) = Delegated(content, bf16=1, f32_winograd=0, profile_file=tmp_path / "steps")(x)
    assert_close(exact(x)[0], want)
    assert_close(got, want, share=2**-7)
    is_rounded = np.abs(got - want).max() > 2e-4 * np.abs(want).max()
    assert is_rounded == ("bf16" in (tmp_path / "steps").read_text())
    cpu = Path("/proc/cpuinfo").read_text()
    if "AuthenticAMD" in cpu and "avx512_bf16" in cpu:
        assert is_rounded


def test_profile(tmp_path: Path) -> None:
    content, x = sample()
    Delegated(content, profile_file=tmp_path / "steps", max_level="scalar")(x)
    rows = [line.split("\t") for line in (tmp_path / "steps").read_text().splitlines()]
    assert rows[0][1] == "[1,48,48,3]" and rows[0][3].startswith("CONV_2D 0")
    assert "scalar" in rows[0][4] and sum(float(row[0]) for row in rows) > 0


@pytest.mark.parametrize(
    "interpreters, option, started", [(1, 0, 0), (3, 0, 2), (3, 1, 0), (1, 4, 3)]
)
def test_thread_count(interpreters: int, option: int, started: int) -> None:
    content, x = sample()
    before = set(os.listdir("/proc/self/task"))
    ours = Delegated(content, interpreters, threads=option)
    ours(x)
    assert len(set(os.listdir("/proc/self/task")) - before) == started


@pytest.mark.parametrize("signature", [None, (-1, 48, 48, 3), (-1, -1, -1, 3)])
@pytest.mark.parametrize("runs_first", [False, True])
def test_resize(signature: Any, runs_first: bool) -> None:
    net = convert(image_network(Net(), signature), "f32")
    content, (x,) = write(net), net.feeds.values()
    ours = Delegated(content)
    shapes = [x.shape] * runs_first + [(2, 48, 48, 3), (1, 7, 61, 3), x.shape, (2, 48, 48, 3)]
    for shape in shapes:
        assert_agrees(ours, content, [np.resize(x, shape)])
    with pytest.raises(RuntimeError, match="Quoin: .*CONV_2D"):
        ours(np.resize(x, (1, 8, 8, 4)))
    assert_agrees(ours, content, [x])


def test_resize_of_tokens_and_of_rank() -> None:
    net = convert(encoder(Net()), "f32")
    ours, (x,) = check(net, share=1e-4), net.feeds.values()
    for tokens in (1, 70, 5):
        assert_agrees(ours, write(net), [np.resize(x, (1, tokens, 64))], share=1e-4)
    net = Net()
    nodes.softmax(net, nodes.connect(net, net.add("TANH", net.input(2, 12)), (5, 12)))
    ours = check(convert(net, "f32"))
    for shape in ((36,), (2, 3, 4), (0, 12), (1, 12)):
        assert_agrees(ours, write(net), [np.resize(x, shape)])


def test_sizes_that_cross_between_parts() -> None:
    net = Net()
    x = net.add("TANH", net.input(2, 6))
    shape = nodes.shape_of(net, x)
    sums = net.add("CUMSUM", net.add("RESHAPE", x, [-1]), 0, options=options("Cumsum"))
    net.add("SIGN", net.add("RESHAPE", sums, shape))
    content = write(convert(net, "f32"))
    for excluded in ("", "SHAPE"):
        ours = Delegated(content, exclude_ops=excluded)
        assert len(ours.parts) == 2
        for size in ((2, 6), (5, 3), (5, 3), (3, 5)):
            assert_agrees(ours, content, [np.resize(*net.feeds.values(), size)])


def test_shapes_that_depend_on_data() -> None:
    net = Net()
    found = net.add("WHERE", net.add("LESS", net.input(40), 0.0, dtype="bool"), dtype="int64")
    net.add("SQRT", net.add("CAST", found, dtype="float32"))
    content, (x,) = write(convert(net, "f32")), net.feeds.values()
    ours = Delegated(content)
    assert [name for name, _ in ours.left] == ["WHERE"]
    for shift in (0, 2, 9, -9):
        assert_agrees(ours, content, [x + shift])


def test_constants_that_others_read_too() -> None:
    net = Net()
    shared, shown = net.weights(3, 4), net.weights(3, 4)
    x = nodes.combine(net, "ADD", nodes.combine(net, "ADD", net.input(3, 4), shared), shown)
    y = nodes.combine(net, "MUL", net.add("ATAN2", x, shared), shared)
    convert(net, "sparse_f16").outputs = [y, shown, x]
    content = write(net)
    ours = Interpreter(  # XNNPACK gets this model wrong, with or without Quoin.
        model_content=content,
        experimental_delegates=[delegate()],
        experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES,
    )
    for got, want in zip(
        *(run(each, net.feeds.values()) for each in (ours, reference(content))), strict=True
    ):
        assert_close(got, want)


def test_signatures() -> None:
    nets = [convert(image_network(Net()), "f32"), convert(encoder(Net()), "f32")]
    content = write(*nets, signatures=["see", "read"])
    ours, theirs = Delegated(content), reference(content)
    assert not ours.left
    for key, shape in (("read", (1, 9, 64)), ("see", (2, 20, 20, 3)), ("read", (1, 30, 64))):
        x = nets[0].random.random(shape, "f")
        got, want = (each.get_signature_runner(key)(x0=x) for each in (ours.interpreter, theirs))
        assert_close(got["y0"], want["y0"], share=1e-4)


def test_loop_whose_tensor_grows() -> None:
    main, condition, body = Net(), Net(), Net()
    count, rows = (
        [net.feed(np.zeros((), "i4")) for net in (main, condition, body)],
        [net.input(1, 8) for net in (main, condition, body)],
    )
    results = [Tensor("int32"), Tensor("float32", (1, 8))]
    loop = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    main.nodes.append(Node("WHILE", [count[0], main.add("TANH", rows[0])], results, loop))
    main.outputs = [nodes.softmax(main, results[1])]
    condition.add("LESS", count[1], 4, dtype="bool")
    body.add("ADD", count[2], 1)
    nodes.concatenate(body, 0, rows[2], nodes.connect(body, rows[2], (8, 8)))
    body.trace()
    content = write(main, condition, body)
    ours = Delegated(content)
    assert [name for name, _ in ours.left] == ["WHILE"]
    for _ in range(2):
        assert_agrees(ours, content, main.feeds.values())


def test_interpreters_at_once() -> None:
    content, x = sample("int8_by_channel")
    shared, (want,) = delegate(), Delegated(content)(x)

    def work(number: int) -> None:
        mine = [shared if number % 2 else delegate()]
        interpreter = Interpreter(model_content=content, experimental_delegates=mine, num_threads=2)
        for batch in (1, 2) * 10:
            assert_close(run(interpreter, [np.repeat(x, batch, 0)])[0], np.repeat(want, batch, 0))

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(work, range(8)))


def test_a_new_model_at_an_old_address_gets_its_own_weights() -> None:
    nets = [Net(np.random.default_rng(seed)) for seed in range(3)]
    for net in nets:
        nodes.connect(net, net.input(2, 64), (64, 64))
    shared, memory = delegate(), write(nets[0])
    bystander = Interpreter(model_content=write(nets[0]), experimental_delegates=[shared])
    for net in nets:
        ctypes.memmove(ctypes.c_char_p(memory), write(net), len(memory))
        interpreter = Interpreter(model_content=memory, experimental_delegates=[shared])
        (got,), (want,) = (
            run(each, net.feeds.values()) for each in (interpreter, reference(memory))
        )
        assert_close(got, want)
        del interpreter
    del bystander


def resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def test_weights_are_freed_while_their_neighbours_live() -> None:
    nets = [Net(np.random.default_rng(seed)) for seed in range(3)]
    for net, rows in zip(nets, (100, 5000, 100), strict=True):
        nodes.connect(net, net.input(1, 1024), (rows, 1024))
    contents = [write(net) for net in nets]
    first, middle, last = map(Delegated, contents)
    before = resident()
    del middle
    assert before - resident() > 0.75 * len(contents[1])
    for ours, index in ((first, 0), (last, 2)):
        assert_agrees(ours, contents[index], nets[index].feeds.values())


def test_weights_are_held_once() -> None:
    net = Net()
    nodes.connect(net, net.input(1, 4096), (2304, 4096))  # So large that the heap maps it afresh.
    content, (x,) = write(net), net.feeds.values()
    first = Delegated(content)
    first(x)
    before = resident()
    others = [Delegated(content) for _ in range(3)]
    for batch, each in enumerate([first, *others], 2):
        each(np.repeat(x, batch, 0))
    assert resident() - before < len(content) / 2


def spoil(what: Callable[[Node], Any], **fields: Any) -> Callable[[Node], None]:
    return lambda node: vars(what(node)).update(fields)


def node_itself(node: Node) -> Node:
    return node


def its_options(node: Node) -> Any:
    return node.options


def its_input(place: int) -> Callable[[Node], Any]:
    return lambda node: node.inputs[place]


def its_output(node: Node) -> Tensor:
    return node.outputs[0]


def with_inputs(change: Callable[[list[Any]], list[Any]]) -> Callable[[Node], None]:
    return lambda node: vars(node).update(inputs=change(node.inputs))


@pytest.mark.parametrize(
    "form, change, reason",
    [
        ("f32", spoil(its_options, fusedActivationFunction=Activation.TANH), "fused activation"),
        ("f32", spoil(its_options, strideW=0), "stride"),
        ("f32", spoil(its_options, dilationHFactor=-1), "dilation"),
        ("f32", spoil(node_itself, options=None), "padding"),
        ("f32", spoil(node_itself, name="Mystery", options=b"x"), "lacks this operator"),
        ("f32", spoil(node_itself, name="Convolution2DTransposeBias", options=b"x"), "cut short"),
        (
            "f32",
            spoil(node_itself, name="STABLEHLO_COMPOSITE", options=NEWER_ATTENTION),
            "version is 2",
        ),
        ("f32", spoil(node_itself, name="MaxUnpooling2D", options=b"x"), "number of inputs"),
        ("f32", spoil(node_itself, name="READ_VARIABLE", options=None), "number of inputs"),
        ("f32", with_inputs(lambda inputs: inputs[:1]), "number of inputs"),
        ("f32", with_inputs(lambda inputs: [inputs[0], None, inputs[2]]), "missing"),
        ("f32", with_inputs(lambda inputs: [*inputs[:2], constant([1.0])]), "bias"),
        ("f32", spoil(its_input(1), shape=(8, 9, 4)), "rank"),
        ("f32", spoil(its_input(1), shape=(8, 3, 4, 3)), "channels"),
        ("f32", spoil(its_output, dtype="int32"), "differ in type"),
        ("int8", spoil(its_output, scales=0.0), "scale"),
        ("int8", spoil(its_output, zero_points=300), "zero"),
        ("int8", spoil(its_input(1), zero_points=[3]), "zero points"),
        ("int8", spoil(its_input(1), scales=[np.nan]), "scale"),
        ("int8", spoil(its_input(1), scales=None), "no scale"),
        (
            "int8",
            spoil(its_input(1), scales=[1] * 4, zero_points=[0] * 4, axis=3),
            "by output channel",
        ),
    ],
)
def test_a_node_that_is_malformed_or_unknown_is_left(form: str, change: Any, reason: str) -> None:
    net = Net()
    net.add("RELU", nodes.convolve(net, net.input(1, 5, 5, 4), (8, 3, 3, 4)))
    change(convert(net, form).nodes[0])
    name, why = Delegated(write(net)).left[0]
    assert name != "RELU" and reason in why


def test_litert_gives_its_own_message_and_stays_usable() -> None:
    net = Net()
    net.add("TANH", nodes.combine(net, "ADD", net.input(2, 3), net.input(4))).shape = (2, 3)
    net.nodes[0].outputs[0].shape = (2, 3)
    ours = Delegated(write(net))
    assert ours.left[0][0] == "ADD"
    a, b = net.feeds.values()
    with pytest.raises(RuntimeError):
        ours(a, b)
    assert_close(ours(a, b[:3])[0], np.tanh(a + b[:3]))


@pytest.mark.parametrize("seed", range(40))
def test_damaged_sparse_indices(seed: int) -> None:
    net = Net(np.random.default_rng(seed))
    nodes.connect(net, net.input(2, 16), (6, 16))
    weights: Any = net.nodes[0].inputs[1]
    compress(weights, 4, net.random)
    sparsity = weights.sparsity
    level = sparsity.dimMetadata[1]
    lists = [
        level.arraySegments.values,
        level.arrayIndices.values,
        sparsity.traversalOrder,
        sparsity.blockMap,
    ]
    damaged = lists[seed % 4]
    if seed % 3:
        damaged[net.random.integers(len(damaged))] = (60000, 25)[seed % 3 - 1]
    else:
        damaged.pop()
    assert "damaged" in Delegated(write(net)).left[0][1]


def test_damaged_or_unknown_options_of_attention() -> None:
    def reasons(stored: bytes) -> list[str]:
        net = Net()
        net.add(ATTENTION, *[net.input(1, 2, 2, 4)] * 3, options=stored)
        return [why for _, why in Delegated(write(net)).left]

    assert "does not know" in reasons(bytes(flexbuffers.Dumps({"window": 2.0})))[0]
    good = bytes(flexbuffers.Dumps({"scale": 0.5}))
    assert not reasons(good)
    for end in range(1, len(good)):
        assert "options" in reasons(good[:end])[0]
        assert "option" in reasons(good[end:])[0]


def test_names_cannot_break_the_placement_file() -> None:
    net = Net()
    net.add("two\nlines\tQuoin", net.input(3), options=b"x")
    assert Delegated(write(net)).left == [("two lines Quoin", "Quoin lacks this operator")]
