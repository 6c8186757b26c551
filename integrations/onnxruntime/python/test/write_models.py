"""Writes the small models that the package's tests run into the folder given."""

import sys
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper, parser

HEADER = '<ir_version: 10, opset_import: ["" : 19, "com.microsoft" : 1]>\n'

# Its scales are powers of two, so every provider must give the same bits.
CONVOLUTIONS = """
g (float[batch, 3, height, width] x) => (float[batch, 8, height, width] y)
<float scale = {0.0625}, float fine = {0.015625}, uint8 middle = {128}, int8 zero = {0}> {
  xq = QuantizeLinear(x, scale, middle)
  xd = DequantizeLinear(xq, scale, middle)
  w1d = DequantizeLinear(w1, fine, zero)
  a = Conv<pads = [1, 1, 1, 1]>(xd, w1d)
  aq = QuantizeLinear(a, scale, middle)
  ad = DequantizeLinear(aq, scale, middle)
  w2d = DequantizeLinear(w2, fine, zero)
  b = Conv(ad, w2d)
  bq = QuantizeLinear(b, scale, middle)
  y = DequantizeLinear(bq, scale, middle)
}"""

# It runs only if the ids are in range and the mask covers the cache and the new tokens. Quoin
# takes no convolution with three spatial axes.
DECODER = """
g (int64[batch, new] input_ids, int64[batch, total] attention_mask,
   float[batch, 1, past, 16] past_key_values_0, float[1, 1, 2, 2, 2] volume)
  => (float[batch, 1, total, 16] present, float[1, 1, 2, 2, 2] same)
<int64[1] one = {1}, int64[2] odd = {1, 3}, float[1, 1, 1, 1, 1] unit = {2.0}> {
  embedded = Gather(table, input_ids)
  projected = MatMul(embedded, w)
  keys = Unsqueeze(projected, one)
  joined = Concat<axis = 2>(past_key_values_0, keys)
  real_mask = Cast<to = 1>(attention_mask)
  mask = Unsqueeze(real_mask, odd)
  present = Mul(joined, mask)
  same = Conv(volume, unit)
}"""

# As onnxruntime-genai writes it: only the weights tell that a head has 32 channels.
GENAI = """
g (int64[batch_size, sequence_length] input_ids,
   int64[batch_size, total_sequence_length] attention_mask,
   float[batch_size, 1, past_sequence_length, kv_cache_dim] past_key,
   float[batch_size, 1, past_sequence_length, kv_cache_dim] past_value)
  => (float[batch_size, sequence_length, 32] logits,
      float[batch_size, 1, total_sequence_length, kv_cache_dim] present_key,
      float[batch_size, 1, total_sequence_length, kv_cache_dim] present_value)
<int64[1] one = {1}, int32 less = {1}> {
  x = Gather(table, input_ids)
  count = ReduceSum<keepdims = 0>(attention_mask, one)
  counts = Cast<to = 6>(count)
  lengths = Sub(counts, less)
  total = ReduceMax<keepdims = 0>(counts)
  logits, present_key, present_value =
    com.microsoft.GroupQueryAttention<num_heads = 1, kv_num_heads = 1, scale = 0.001>(
      x, x, x, past_key, past_value, lengths, total)
}"""


def write(path: Path, text: str, dtype: type[np.generic], **shapes: tuple[int, ...]) -> None:
    model = parser.parse_model(HEADER + text)
    random = np.random.default_rng(1)
    for name, shape in shapes.items():
        values = random.integers(-30, 30, shape).astype(dtype)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    onnx.save(model, path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write(folder / "convolutions.onnx", CONVOLUTIONS, np.int8, w1=(16, 3, 3, 3), w2=(8, 16, 1, 1))
    write(folder / "decoder.onnx", DECODER, np.float32, table=(32, 16), w=(16, 16))
    write(folder / "genai.onnx", GENAI, np.float32, table=(32, 32))
