"""Functions, arithmetic, selects and spelt activations."""

import numpy as np
from onnx import helper, parser

from ..graph import Graph, need
from ..nodes import MICROSOFT, Value
from ..quantized import codes, parameters, reals, wrap, wrap_op

FUNCTIONS = """Relu Relu Clip LeakyRelu Sigmoid HardSigmoid HardSwish Tanh Erf Gelu Exp Abs Neg Pow
    Sqrt Reciprocal QuickGelu FastGelu Identity Sin Cos""".split()


def away_from_zero(g: Graph, x: Value) -> Value:
    return g.op("Add", g.op("Abs", x), 0.5)


def unary(g: Graph) -> Value:
    kind = g.choice(*FUNCTIONS)

    def apply(x: Value) -> Value:
        if kind == "Clip":
            low = g.choice(None, -0.5, 0.0, g.given([g.real(-0.3)] * g.runs))
            return g.op(kind, x, low, g.choice(None, 0.7, 6.0))
        if kind in ("Sqrt", "Reciprocal"):
            return g.op(kind, away_from_zero(g, x))
        if kind == "Pow":
            return g.op(kind, x, 2.0)
        if kind in ("QuickGelu", "FastGelu"):
            return g.op(kind, x, domain=MICROSOFT)
        if kind in ("LeakyRelu", "HardSigmoid"):
            return g.op(kind, x, alpha=g.choice(None, 0.3, -1.5))
        return g.op(kind, x)

    return wrap(g, apply, g.pick())


def binary(g: Graph) -> Value:
    x, kind = g.pick(), g.choice(*"Add Add Add Mul Mul Sub Div Min Max Sum PRelu".split())
    if kind == "PRelu":
        return wrap_op(g, kind, x, g.operand(g.thinned(x.sizes)))
    others = g.between(0, 3) if kind in ("Sum", "Min", "Max") else 1
    xs = [x, *(g.partner(x) for _ in range(others))]
    g.dice.shuffle(xs)
    if kind == "Div":
        xs[1] = away_from_zero(g, xs[1])
    if kind in ("Add", "Mul") and g.chance(g.quantizing * 0.3):
        a = codes(g, xs[0])
        dtype = a[2].dtype.type
        scale, zero = parameters(g, x, dtype)
        y = g.op("QLinear" + kind, *a, *codes(g, xs[1], dtype), scale * 2, zero, domain=MICROSOFT)
        return reals(g, y, scale * 2, zero)
    return wrap_op(g, kind, *xs)


def spelt_activation(g: Graph, x: Value, factor: Value) -> Value:
    """SiLU, a GELU or hard swish if `factor` is `x`, unless a constant comes out a little off."""

    def near(number: float) -> float:
        return float(number * g.choice(1, 1, 1, 1, 1.01))

    def times(*pair: object) -> Value:
        return g.op("Mul", *pair[:: g.choice(1, -1)])

    style = g.between(0, 3)
    if style == 0:
        return times(factor, g.op("Sigmoid", x if g.chance() else times(x, near(1.702))))
    if style == 1:
        twice = g.op("Add", g.op("Erf", g.op("Div", x, near(2**0.5))), 1.0)
        return times(times(factor, twice), np.full([1] * g.between(0, 4), 0.5, g.real))
    if style == 2:
        cubic = g.op("Add", x, times(g.op("Pow", x, 3.0, wild=True), near(0.044715)))
        return times(times(factor, 0.5), g.op("Add", g.op("Tanh", times(cubic, 0.7978845608)), 1.0))
    return g.op("Div", times(factor, g.op("Clip", g.op("Add", x, 3.0), 0.0, near(6))), 6.0)


def activation(g: Graph) -> Value:
    source = g.pick()

    def apply(x: Value) -> Value:
        y = spelt_activation(g, x, x if g.chance(0.85) else g.partner(source))
        if not x.filled or g.chance(0.7):
            return y
        # A narrow bump around one element, which samples of the formula would miss.
        distance = g.op("Abs", g.op("Sub", x, float(x.arrays[0].flat[0])))
        return g.op("Add", y, g.op("Relu", g.op("Sub", g.choice(0.05, 3.0), distance)))

    return wrap(g, apply, source)


def select(g: Graph) -> Value:
    x = g.pick()
    pair = [x, g.choice(0.0, -2.5) if g.chance(0.3) else g.partner(x)]
    if g.chance(0.7):
        condition = g.operand(g.thinned(x.sizes), lambda shape: g.rng.random(shape) < 0.5)
    else:  # Of an input, which no rounding can move across the threshold.
        condition = g.op(g.choice("Greater", "Less"), g.input(g.thinned(x.sizes)), 0.25)
    return g.op("Where", condition, *pair[:: g.choice(1, -1)])


def by_size(g: Graph) -> Value:
    x = g.pick(lambda v: v.rank >= 1)
    element = helper.np_dtype_to_tensor_dtype(np.dtype(g.real))
    size = g.op("Cast", g.size_of(x, g.between(0, x.rank - 1)), to=element)
    return g.op("Div", g.pick(), g.op("Sqrt", g.op("Add", size, 1.0)))


def quantized_by_axis(g: Graph) -> Value:
    x = g.pick(lambda v: any(v.dims))
    axis = g.choice(*(axis for axis, dim in enumerate(x.dims) if dim))
    scales = g.rng.uniform(0.02, 0.1, x.dims[axis]).astype(np.float32)
    zeros = g.rng.integers(100, 150, x.dims[axis], np.uint8)
    y = g.op("QuantizeLinear", x, scales, zeros, axis=axis)
    return g.op("DequantizeLinear", y, scales, zeros, axis=axis)


def qoperator(g: Graph) -> Value:
    x = g.pick(lambda v: v.filled)
    kind = g.choice("Sigmoid", "LeakyRelu", "GlobalAveragePool", "AveragePool")
    attributes: dict[str, object] = {}
    if "Pool" in kind:
        need(x.rank in (3, 4))
        attributes["channels_last"] = g.between(0, 1)
    if kind == "AveragePool":
        need(min(map(min, x.sizes[1:])) > 1)
        attributes["kernel_shape"] = [2] * (x.rank - 2)
    given = codes(g, x)
    output = parameters(g, x, given[2].dtype.type)
    y = g.op("QLinear" + kind, *given, *output, domain=MICROSOFT, **attributes)
    return reals(g, y, *output)


def host_node(g: Graph) -> Value:
    return g.op(g.choice("Softsign", "Atan"), g.pick())


def sequence_map(g: Graph) -> Value:
    """Inside a Loop of one turn, since a value here is always a tensor."""
    need(g.opset >= 17 and g.real == np.float32)
    x, kind = g.pick(lambda v: v.rank >= 1 and v.filled), g.choice("Relu", "Tanh", "Softmax")
    body = parser.parse_graph(f"""
        turn (int64 count, bool go, float[] x) => (bool again, float[] y) {{
            again = Identity(go)
            items = SequenceConstruct(x, x)
            mapped = SequenceMap<body = each (float[] a) => (float[] b) {{ b = {kind}(a) }}>(items)
            y = ConcatFromSequence<axis = 0>(mapped)
        }}""")
    return g.op("Loop", 1, np.array(True), x, body=body)
