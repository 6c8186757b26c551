#include "graph/drawing.h"

#include <utility>

namespace quoin_test {
namespace {

int64_t draw_channels() { return rng().pick({1, 2, 3, 4, 8, 12, 17}); }

Coding draw_codes() {
  return rng().one_in(2) ? Coding{kS8, {rng().integer(-9, 9), 0.25}}
                         : Coding{kU8, {rng().integer(100, 140), 0.25}};
}

}  // namespace

DrawnNet::DrawnNet(size_t blocks, const quoin_context* given)
    : Net(given), layout_(rng().pick<quoin_layout>({QUOIN_LAYOUT_NCHW, QUOIN_LAYOUT_NHWC})) {
  Tensor picture = {0, true, draw_channels(), 0, true};
  Sizes sizes(4, kOpen);
  sizes[channel_axis(picture)] = picture.channels;
  picture.id = input(sizes);
  const int64_t width = draw_channels();
  tensors_ = {picture, {input({kOpen, kOpen, width}), false, width, 1, true}};

  using Block = Tensor (DrawnNet::*)();
  for (size_t i = 0; i < blocks; ++i) {
    const Block block = rng().pick<Block>(
        {&DrawnNet::convolution, &DrawnNet::convolution, &DrawnNet::convolution, &DrawnNet::pooling,
         &DrawnNet::excitation, &DrawnNet::linear, &DrawnNet::attention, &DrawnNet::norm,
         &DrawnNet::activation, &DrawnNet::arithmetic, &DrawnNet::rearrangement});
    tensors_.push_back((this->*block)());
    if (rng().one_in(6) || i + 2 >= blocks) outputs.push_back(tensors_.back().id);
  }
}

Arrays DrawnNet::draw_inputs(int32_t side) const {
  const int64_t batch = rng().pick({1, 1, 2, 3});
  Sizes picture = {batch, rng().integer(1, side), rng().integer(1, side)};
  picture.insert(picture.begin() + channel_axis(tensors_[0]), tensors_[0].channels);
  return {quarters(picture), quarters({batch, rng().pick({1, 2, 7, 20}), tensors_[1].channels})};
}

// Mostly the latest, so that chains form.
DrawnNet::Tensor DrawnNet::pick(bool is_picture) {
  for (size_t i = tensors_.size(); i-- > 2;) {
    if (tensors_[i].is_picture == is_picture && !rng().one_in(4)) return tensors_[i];
  }
  return tensors_[is_picture ? 0 : 1];
}

DrawnNet::Tensor DrawnNet::partner_of(const Tensor& x) {
  for (const Tensor& other : tensors_) {
    const bool fits = other.channels == x.channels || other.channels == 1;
    if (other.extent == x.extent && fits && rng().one_in(2)) return other;
  }
  return {by_channel(x), x.is_picture, x.channels, x.extent, true};
}

int32_t DrawnNet::channel_axis(const Tensor& x) const {
  if (!x.is_picture) return 2;
  return layout_ == QUOIN_LAYOUT_NCHW ? 1 : 3;
}

Id DrawnNet::by_channel(const Tensor& x) {
  return constant(quarters(channel_axis(x) == 1 ? Sizes{x.channels, 1, 1} : Sizes{x.channels}));
}

Id DrawnNet::weights(const Sizes& sizes) {
  Array array = quarters(sizes);
  if (rng().one_in(2)) {
    for (double& element : array.elements) element /= 4;
    return constant(array, {rng().pick({kF32, kF32, kF16})});
  }
  for (double& element : array.elements) element *= 4;
  return convert(constant(array, {kS8, {0, 0.0625}}));
}

// What follows a layer. `is_on_grid` says here whether the result is exact.
DrawnNet::Tensor DrawnNet::finish(Tensor exact) {
  if (rng().one_in(2)) exact.id = plus(exact.id, by_channel(exact));
  if (rng().one_in(2)) exact.id = clamp(exact.id, rng().pick({0.0F, -3.0F}), 6);
  exact.is_on_grid = exact.is_on_grid && !rng().one_in(4);
  if (exact.is_on_grid) exact.id = convert(convert(exact.id, draw_codes()));
  return exact;
}

DrawnNet::Tensor DrawnNet::convolution() {
  Tensor x = pick(true);
  const bool is_depthwise = rng().one_in(3);
  const int64_t kernel = rng().pick({1, 1, 2, 3});
  const int64_t inputs = is_depthwise ? 1 : x.channels;
  Attributes as = {};
  as.convolution.weight_layout = QUOIN_WEIGHTS_OIHW;
  as.convolution.groups = static_cast<uint32_t>(x.channels / inputs);
  quoin_window& window = as.convolution.window;
  window.layout = layout_;
  window.strides[0] = window.strides[1] = rng().pick({1U, 1U, 2U});
  if (window.strides[0] != 1) x.extent = extents_++;
  if (rng().one_in(3)) {
    const size_t first = layout_ == QUOIN_LAYOUT_NCHW ? 2 : 1;
    Values pads(8);
    pads[first] = pads[first + 5] = static_cast<double>(kernel - 1);
    x.id = op(QUOIN_OP_PAD, {x.id, list(pads), number(rng().pick({0, 0, 1}))});
  } else {
    window.padding =
        rng().pick<quoin_window_padding>({QUOIN_PADS_SAME_UPPER, QUOIN_PADS_SAME_LOWER});
  }
  if (!is_depthwise) x.channels = draw_channels();
  x.id = op(QUOIN_OP_CONVOLUTION, {x.id, weights({x.channels, inputs, kernel, kernel})}, as);
  return finish(x);
}

DrawnNet::Tensor DrawnNet::pooling() {
  Tensor x = pick(true);
  Attributes as = {};
  as.pool.window = {layout_, QUOIN_PADS_SAME_UPPER, {2, 1, 0}, {}, {}, {}};
  as.pool.pooling = rng().pick<quoin_pooling>({QUOIN_POOL_MAX, QUOIN_POOL_AVERAGE});
  as.pool.kernel[0] = as.pool.kernel[1] = 2;
  x.id = op(QUOIN_OP_POOL, {x.id}, as);
  x.extent = extents_++;
  return finish(x);
}

// The product stretches the layer's result, unless the picture is one pixel.
DrawnNet::Tensor DrawnNet::excitation() {
  Tensor x = pick(true);
  const Id pooled = mean(x.id, layout_ == QUOIN_LAYOUT_NCHW ? Values{2, 3} : Values{1, 2});
  const Id gate = convolve(pooled, weights({x.channels, x.channels, 1, 1}), layout_);
  x.id = times(x.id, function(QUOIN_FUNCTION_SIGMOID, gate));
  x.is_on_grid = false;
  return x;
}

DrawnNet::Tensor DrawnNet::linear() {
  Tensor x = pick(false);
  const int64_t inputs = std::exchange(x.channels, draw_channels());
  Attributes as = {};
  as.product.transposes_b = rng().size(0, 1);
  const Sizes sizes = {inputs, x.channels};
  const Id matrix = weights(as.product.transposes_b != 0 ? Sizes{sizes[1], sizes[0]} : sizes);
  x.id = op(QUOIN_OP_PRODUCT, {x.id, matrix}, as);
  return finish(x);
}

DrawnNet::Tensor DrawnNet::attention() {
  Tensor x = pick(false);
  const Id bounded = function(QUOIN_FUNCTION_TANH, x.id);
  const Id split = reshape(bounded, {0, 0, x.channels % 2 == 0 ? 2.0 : 1.0, -1});
  const auto heads = [&](const Values& order) {
    return op(QUOIN_OP_TRANSPOSE, {split, list(order)});
  };
  const Id query = heads({0, 2, 1, 3});
  Id scores = op(QUOIN_OP_PRODUCT, {query, heads({0, 2, 3, 1})});
  if (rng().one_in(2)) scores = times(scores, number(0.5));
  // By key, and from the input, so that both programs hide the same ones.
  const Id first = op(QUOIN_OP_SLICE, {tensors_[1].id, list({0}), list({1}), list({2})});
  const Id mask = reshape(first, {0, 1, 1, -1});
  if (rng().one_in(3)) {
    const Id shows = binary(QUOIN_BINARY_LESS, mask, number(1), {QUOIN_TYPE_BOOL});
    scores = op(QUOIN_OP_SELECT, {shows, scores, number(-1e9)});
  }
  if (rng().one_in(2)) scores = plus(scores, mask);
  const Id mixed = op(QUOIN_OP_PRODUCT, {softmax(scores, rng().pick({-1, 3, 2})), query});
  x.id = reshape(op(QUOIN_OP_TRANSPOSE, {mixed, list({0, 2, 1, 3})}), {0, 0, -1});
  x.is_on_grid = false;
  return x;
}

DrawnNet::Tensor DrawnNet::norm() {
  Tensor x = pick(rng().one_in(3));
  x.id = spelt_norm(x.id, rng().one_in(2), 0.25);
  if (rng().one_in(2)) x.id = times(x.id, by_channel(x));
  if (rng().one_in(2)) x.id = plus(x.id, by_channel(x));
  x.is_on_grid = false;
  return x;
}

DrawnNet::Tensor DrawnNet::activation() {
  Tensor x = pick(rng().one_in(2));
  if (rng().one_in(2)) {
    x.id = times(function(QUOIN_FUNCTION_ABS, x.id), number(0.75));
    return finish(x);
  }
  const Id gate = rng().one_in(2) ? function(QUOIN_FUNCTION_SIGMOID, x.id)
                                  : times(clamp(plus(x.id, number(3)), 0, 6), number(1.0 / 6));
  x.id = times(x.id, gate);
  x.is_on_grid = false;
  return x;
}

DrawnNet::Tensor DrawnNet::arithmetic() {
  Tensor x = pick(!rng().one_in(3));
  const Tensor other = partner_of(x);
  const auto operation = rng().pick<quoin_binary_operation>(
      {QUOIN_BINARY_ADD, QUOIN_BINARY_SUBTRACT, QUOIN_BINARY_MULTIPLY, QUOIN_BINARY_MAXIMUM});
  x.id = rng().one_in(2) ? binary(operation, x.id, other.id) : binary(operation, other.id, x.id);
  x.is_on_grid = x.is_on_grid && other.is_on_grid;
  return finish(x);
}

// Channels are cut, reversed or joined, which views can often do.
DrawnNet::Tensor DrawnNet::rearrangement() {
  Tensor x = pick(!rng().one_in(3));
  Attributes as = {};
  as.axis = channel_axis(x);
  const int32_t last = rng().integer(0, static_cast<int32_t>(x.channels) - 1);
  const bool reverses = rng().one_in(2);
  const Id part = op(QUOIN_OP_SLICE, {x.id, list({reverses ? last : 0.0}),
                                      list({reverses ? INT32_MAX : last + 1.0}),
                                      list({1.0 * as.axis}), list({reverses ? -1.0 : 1.0})});
  const bool joins = rng().one_in(2);
  x.id = joins ? op(QUOIN_OP_CONCAT, {part, x.id}, as) : part;
  x.channels = last + 1 + (joins ? x.channels : 0);
  return finish(x);
}

}  // namespace quoin_test
