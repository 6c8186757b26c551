"""Attention, spelt out and as single nodes, against the CPU provider."""

from typing import Any

import numpy as np
import onnxruntime as ort
import pytest
from builder import Builder
from kernels import kernels_used
from sessions import Array, assert_same, check, on_quoin, reference

MICROSOFT: dict[str, Any] = {"domain": "com.microsoft"}
TOLERANCE = 2e-5
LOWEST = np.array(np.finfo(np.float32).min)
BATCH, HEADS, TOKENS, SIZE = 2, 4, 7, 16
CHANNELS = HEADS * SIZE


def small(b: Builder, *shape: int) -> Array:
    return b.values(shape) / np.float32(4)


def integers(*values: int) -> Array:
    return np.array(values, np.int64)


def heads_of(b: Builder, x: str, order: list[int]) -> str:
    """With the shape arithmetic that exporters write."""
    outer = b.node("Slice", b.node("Shape", x), integers(0), integers(2))
    shape = b.node("Concat", outer, integers(HEADS, SIZE), axis=0)
    return b.node("Transpose", b.node("Reshape", x, shape), perm=order)


def scaled_scores(b: Builder, query: str, key: str, scaling: str) -> str:
    half = np.array(0.5, np.float32)
    if scaling == "from shape":
        size = b.node("Slice", b.node("Shape", query), integers(2), integers(3))
        root = b.node("Sqrt", b.node("Cast", size, to=1))
        return b.node("Div", b.node("MatMul", query, key), root)
    if scaling == "operands":
        return b.node("MatMul", b.node("Mul", query, half), b.node("Mul", half, key))
    scores = b.node("MatMul", query, key)
    if scaling == "input":
        return b.node("Mul", scores, b.input(half))
    return scores if scaling == "none" else b.node(scaling, scores, np.array(3, np.float32))


def masked(b: Builder, scores: str, masking: str) -> str:
    padding = np.arange(TOKENS) >= np.array([TOKENS, 3]).reshape(BATCH, 1, 1, 1)
    if masking in ("where", "both"):
        scores = b.node("Where", b.input(np.tri(TOKENS, dtype=bool)), scores, LOWEST)
    if masking in ("add", "both"):
        scores = b.node("Add", scores, b.input(padding * LOWEST))
    if masking == "bias":
        scores = b.node("Add", b.values([HEADS, TOKENS, TOKENS]), scores)
    if masking == "masked_fill":
        expanded = b.node("Expand", b.input(padding), b.node("Shape", scores))
        scores = b.node("Where", expanded, LOWEST, scores)
    return scores


@pytest.mark.parametrize("masking", ["none", "add", "bias", "where", "both", "masked_fill"])
@pytest.mark.parametrize("scaling", ["none", "Mul", "Div", "operands", "from shape", "input"])
def test_spelt_out(rng: np.random.Generator, scaling: str, masking: str) -> None:
    b = Builder(rng)
    query, key, value = (b.input(small(b, BATCH, TOKENS, CHANNELS)) for _ in range(3))
    scores = scaled_scores(
        b, heads_of(b, query, [0, 2, 1, 3]), heads_of(b, key, [0, 2, 3, 1]), scaling
    )
    weights = b.node("Softmax", masked(b, scores, masking))
    weights = b.node("Where", b.node("IsNaN", weights), np.array(0, np.float32), weights)
    y = b.node("MatMul", weights, heads_of(b, value, [0, 2, 1, 3]))
    y = b.node("Reshape", b.node("Transpose", y, perm=[0, 2, 1, 3]), integers(0, 0, CHANNELS))
    check(b.model(y), b.feeds, TOLERANCE)
    # The last Reshape copies, since its result leaves the graph.
    used = kernels_used(b.model(y), b.feeds)
    assert [name for name in used if not name.startswith("copy")] == ["attention"]


@pytest.mark.parametrize(
    ("query", "key", "value", "mask"),
    [
        ([5, 8], [8, 9], [9, 3], [9]),
        ([6, 5, 8], [6, 8, 300], [6, 300, 8], [5, 1]),
        ([2, 3, 5, 8], [2, 1, 8, 9], [2, 1, 9, 8], []),
        ([1, 3, 5, 8], [2, 3, 8, 9], [9, 8], [2, 1, 1, 9]),
        ([5, 8], [8, 9], [9, 8], [2, 3, 5, 9]),
        ([2, 3, 0, 8], [2, 3, 8, 9], [2, 3, 9, 8], [9]),
        ([2, 2, 3, 5, 8], [2, 2, 1, 8, 9], [2, 2, 1, 9, 8], [9]),
    ],
)
def test_spelt_out_broadcasts(
    rng: np.random.Generator, query: list[int], key: list[int], value: list[int], mask: list[int]
) -> None:
    b = Builder(rng)
    scores = b.node("MatMul", b.input(small(b, *query)), b.input(small(b, *key)))
    weights = b.node("Softmax", b.node("Add", scores, b.input(b.values(mask))))
    y = b.node("MatMul", weights, b.input(small(b, *value)))
    check(b.model(y), b.feeds, TOLERANCE)
    assert kernels_used(b.model(y), b.feeds) == ["attention"] * (0 not in query)


@pytest.mark.parametrize("key_heads", [1, 2])
def test_packed_operands_and_repeated_heads(rng: np.random.Generator, key_heads: int) -> None:
    b = Builder(rng)
    query = b.input(small(b, BATCH, HEADS, TOKENS, SIZE))
    packed = b.input(small(b, 2, BATCH, key_heads, 1, TOKENS, SIZE))
    both = []
    for index in (0, -1):
        part = b.node("Gather", packed, np.array(index, np.int64))
        part = b.node("Expand", part, integers(HEADS // key_heads, 1, 1))
        both.append(b.node("Reshape", part, integers(BATCH, HEADS, TOKENS, SIZE)))
    scores = b.node("MatMul", query, b.node("Transpose", both[0], perm=[0, 1, 3, 2]))
    check(b.model(b.node("MatMul", b.node("Softmax", scores), both[1])), b.feeds, TOLERANCE)


@pytest.mark.parametrize("change", ["axis", "weights escape", "weights on the right", "mild fill"])
def test_what_only_looks_like_attention(rng: np.random.Generator, change: str) -> None:
    b = Builder(rng)
    query, key, value = (b.input(small(b, 2, 8, 8)) for _ in range(3))
    scores = b.node("MatMul", query, key)
    if change == "mild fill":
        scores = b.node("Where", np.tri(8, dtype=bool), scores, np.array(-1, np.float32))
    weights = b.node("Softmax", scores, axis=1 if change == "axis" else 2)
    y = b.node("MatMul", *[weights, value][:: -1 if change == "weights on the right" else 1])
    check(b.model(y, *[weights] * (change == "weights escape")), b.feeds, TOLERANCE, fallback=True)


def grouped(
    b: Builder, tokens: int, lengths: list[int], room: int, option: str = "", **more: Any
) -> list[str]:
    """GroupQueryAttention on `tokens` new ones. `lengths` count those too."""
    batch = len(lengths)
    channels = [CHANNELS * 2] if option == "packed" else [CHANNELS, CHANNELS // 2, CHANNELS // 2]
    operands: list[str | Array] = [b.input(small(b, batch, tokens, count)) for count in channels]
    operands += [""] * (3 - len(operands))
    operands += [b.input(small(b, batch, HEADS // 2, room, SIZE)) for _ in range(2)]
    operands += [
        b.input(np.array(lengths, np.int32) - 1),
        b.input(np.array(max(lengths), np.int32)),
    ]
    if option != "plain":
        operands += [small(b, 64, SIZE // 2) for _ in range(2)]
        more["do_rotary"] = 1
    if option in ("positions", "bias"):
        ids = b.input(b.rng.integers(0, 40, [batch, tokens])) if option == "positions" else ""
        operands += [ids, b.input(small(b, batch, 1, tokens, max(lengths)))]
    if option in ("rotary_interleaved", "local_window_size"):
        more[option] = 1 if option == "rotary_interleaved" else 3
    return b.multiple(
        3,
        "GroupQueryAttention",
        *operands,
        num_heads=HEADS,
        kv_num_heads=HEADS // 2,
        **more,
        **MICROSOFT,
    )


@pytest.mark.parametrize(
    "option", ["plain", "packed", "rotary_interleaved", "local_window_size", "positions", "bias"]
)
@pytest.mark.parametrize(
    ("tokens", "lengths", "room"),
    [(9, [9, 9], 0), (1, [13, 13], 12), (1, [13, 6], 20), (5, [17], 12)],
)
def test_group_query(
    rng: np.random.Generator, tokens: int, lengths: list[int], room: int, option: str
) -> None:
    b = Builder(rng)
    check(b.model(*grouped(b, tokens, lengths, room, option)), b.feeds, TOLERANCE)


def test_group_query_prompt_with_padding(rng: np.random.Generator) -> None:
    b = Builder(rng)
    model = b.model(*grouped(b, 9, [9, 4], 0))
    ours, theirs = on_quoin(model).run(None, b.feeds)[0], reference(model, b.feeds)[0]
    assert_same([ours[0], ours[1, :4]], [theirs[0], theirs[1, :4]], TOLERANCE)


def run_in_place(
    session: ort.InferenceSession, feeds: dict[str, Array], caches: list[str]
) -> list[Array]:
    """Binds each present cache to the buffer of the past one."""
    values = {name: ort.OrtValue.ortvalue_from_numpy(np.array(x)) for name, x in feeds.items()}
    binding = session.io_binding()
    for name, value in values.items():
        binding.bind_ortvalue_input(name, value)
    first, *presents = session.get_outputs()
    binding.bind_output(first.name)
    for present, past in zip(presents, caches, strict=True):
        binding.bind_ortvalue_output(present.name, values[past])
    session.run_with_iobinding(binding)
    return [binding.copy_outputs_to_cpu()[0], *(values[past].numpy().copy() for past in caches)]


@pytest.mark.parametrize(("tokens", "length"), [(6, 6), (1, 7), (3, 20)])
def test_group_query_shares_its_cache(rng: np.random.Generator, tokens: int, length: int) -> None:
    b = Builder(rng)
    model = b.model(*grouped(b, tokens, [length], 20))
    caches = ["input3", "input4"]
    expected = reference(model, b.feeds)
    for present, past in zip(expected[1:], caches, strict=True):
        present[:, :, length:] = b.feeds[past][:, :, length:]
    assert_same(run_in_place(on_quoin(model), b.feeds, caches), expected, TOLERANCE)


@pytest.mark.parametrize("last_key", [-2, 13, 2**31 - 1])
def test_length_outside_the_cache(rng: np.random.Generator, last_key: int) -> None:
    b = Builder(rng)
    session = on_quoin(b.model(*grouped(b, 1, [13], 12)))
    with pytest.raises(Exception, match="does not fit the cache"):
        session.run(None, b.feeds | {"input5": np.array([last_key], np.int32)})


@pytest.mark.parametrize("option", [{"softcap": 2.0}, {"smooth_softmax": 1}])
def test_group_query_softmax_options(rng: np.random.Generator, option: dict[str, Any]) -> None:
    b = Builder(rng)
    check(b.model(*grouped(b, 1, [5], 4, **option)), b.feeds, TOLERANCE)


def padding_mask(b: Builder, form: str, keys: int) -> str:
    ends = np.array([keys, keys - 3], np.int32)
    flags = (np.arange(keys) < ends[:, None]).astype(np.int32)
    forms = {
        "ends": ends,
        "ranges": np.append(ends, np.zeros(2, np.int32)),
        "flags": flags,
        "rows": np.repeat(flags[:, None], TOKENS, 1),
    }
    return b.input(forms[form]) if form else ""


@pytest.mark.parametrize("padding", ["", "ends", "flags", "rows"])
@pytest.mark.parametrize("option", ["plain", "causal", "past", "biases", "cross"])
def test_multi_head(rng: np.random.Generator, option: str, padding: str) -> None:
    b = Builder(rng)
    past = 5 if option == "past" else 0
    shape = [BATCH, HEADS, 11, SIZE] if option == "cross" else [BATCH, TOKENS, CHANNELS]
    keys = shape[-2] + past
    operands: list[str | Array] = [b.input(small(b, BATCH, TOKENS, CHANNELS))]
    operands += [b.input(small(b, *shape)) for _ in range(2)]
    operands += [
        small(b, 3 * CHANNELS) if option == "biases" else "",
        padding_mask(b, padding, keys),
    ]
    operands += [small(b, 1, HEADS, TOKENS, keys) if option == "biases" else ""]
    operands += [b.input(small(b, BATCH, HEADS, past, SIZE)) for _ in range(2 if past else 0)]
    causal = int(option in ("causal", "past"))
    outputs = b.multiple(
        3 if past else 1,
        "MultiHeadAttention",
        *operands,
        num_heads=HEADS,
        unidirectional=causal,
        **MICROSOFT,
    )
    check(b.model(*outputs), b.feeds, TOLERANCE)


def test_multi_head_shares_its_cache(rng: np.random.Generator) -> None:
    """Against the same node on a cache without spare room."""
    token = [small(Builder(rng), 1, 1, CHANNELS) for _ in range(3)]
    cache = [small(Builder(rng), 1, HEADS, 9, SIZE) for _ in range(2)]
    exact, roomy = Builder(rng), Builder(rng)
    models = []
    for b, room in ((exact, 5), (roomy, 9)):
        operands = [
            *map(b.input, token),
            "",
            "",
            "",
            *(b.input(x[:, :, :room].copy()) for x in cache),
        ]
        operands += [b.input(np.array([5], np.int32))] if b is roomy else []
        models.append(
            b.model(*b.multiple(3, "MultiHeadAttention", *operands, num_heads=HEADS, **MICROSOFT))
        )
    y, *presents = reference(models[0], exact.feeds)
    presents = [
        np.concatenate([x, past[:, :, 6:]], 2) for x, past in zip(presents, cache, strict=True)
    ]
    assert_same(
        run_in_place(on_quoin(models[1]), roomy.feeds, ["input3", "input4"]),
        [y, *presents],
        TOLERANCE,
    )


@pytest.mark.parametrize("padding", ["", "ends", "ranges", "flags"])
@pytest.mark.parametrize("option", ["plain", "past", "sizes"])
def test_attention_with_weights(rng: np.random.Generator, option: str, padding: str) -> None:
    b = Builder(rng)
    past = 5 if option == "past" else 0
    sizes = [CHANNELS, CHANNELS, CHANNELS // (2 if option == "sizes" else 1)]
    operands: list[str | Array] = [b.input(small(b, BATCH, TOKENS, 5)), small(b, 5, sum(sizes))]
    operands += [small(b, sum(sizes)), padding_mask(b, padding, past + TOKENS)]
    operands += [b.input(small(b, 2, BATCH, HEADS, past, SIZE))] if past else []
    outputs = b.multiple(
        2 if past else 1,
        "Attention",
        *operands,
        num_heads=HEADS,
        qkv_hidden_sizes=sizes,
        unidirectional=int(past > 0),
        **MICROSOFT,
    )
    check(b.model(*outputs), b.feeds, TOLERANCE)
