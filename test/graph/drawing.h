// Draws networks in which the passes find much to do.
#ifndef QUOIN_TEST_GRAPH_DRAWING_H_
#define QUOIN_TEST_GRAPH_DRAWING_H_

#include "graph/runs.h"

namespace quoin_test {

// It has two inputs with open sizes: a picture and a sequence.
//
// A rounding error could move a code by a whole step, which later layers would magnify. So only
// tensors that f32 holds exactly are quantized, with scales that are powers of two.
class DrawnNet : public Net {
 public:
  explicit DrawnNet(size_t blocks, const quoin_context* given = context());

  // With new sizes each time. `side` is the most rows and columns of the picture.
  Arrays draw_inputs(int32_t side) const;

  Ids outputs;

 private:
  struct Tensor {
    Id id;
    bool is_picture;  // Otherwise [batch, tokens, channels].
    int64_t channels;
    int extent;       // Tensors with the same one have the same sizes, but for the channels.
    bool is_on_grid;  // Its elements are small multiples of a quarter.
  };

  Tensor pick(bool is_picture);
  Tensor partner_of(const Tensor& x);
  int32_t channel_axis(const Tensor& x) const;
  Id by_channel(const Tensor& x);
  Id weights(const Sizes& sizes);
  Tensor finish(Tensor exact);

  Tensor convolution();
  Tensor pooling();
  Tensor excitation();
  Tensor linear();
  Tensor attention();
  Tensor norm();
  Tensor activation();
  Tensor arithmetic();
  Tensor rearrangement();

  const quoin_layout layout_;
  std::vector<Tensor> tensors_;
  int extents_ = 2;
};

}  // namespace quoin_test

#endif  // QUOIN_TEST_GRAPH_DRAWING_H_
