// Tables of layers, and the ways in which each kind of layer is run.
#ifndef QUOIN_BENCH_LAYERS_H
#define QUOIN_BENCH_LAYERS_H

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace bench {

enum class Op { kConvTranspose, kConv, kMatmul, kConvert };
enum class Path { kInt8, kF32, kDynInt8, kDynInt4, kF32ToQdu8, kF32Winograd };

// One spatial axis of a convolution.
struct Axis {
  uint32_t size = 1;
  uint32_t kernel = 1;
  uint32_t stride = 1;
  uint32_t pad = 0;  // On each side.
  uint32_t output_pad = 0;
  uint32_t dilation = 1;
};

// A matmul has M in `y.size`, K in `cin` and N in `cout`. A convert has rows and channels likewise.
struct Layer {
  Op op = Op::kConv;
  std::string name;
  Axis y;
  Axis x;
  uint32_t cin = 1;
  uint32_t cout = 1;
  uint32_t groups = 1;

  bool is_convolution() const { return op == Op::kConv || op == Op::kConvTranspose; }
  int64_t output_size(const Axis& axis) const;
  size_t input_elements() const;
  size_t output_elements() const;
  size_t weights_per_channel() const;
  // Products that the result needs: none with padding, stuffed zeros or cropped outputs.
  double multiply_adds() const;
};

const char* name_of(Op op);
const char* name_of(Path path);
std::vector<Path> paths_of(const Layer& layer);

// A whole number from `min` to `max`, also when written as 4.0 or 4E+00. Otherwise throws, naming
// `what`.
uint32_t parse_count(const std::string& what, const std::string& text, uint32_t min, uint32_t max);

// Throws std::runtime_error naming the line and the cause.
std::vector<Layer> read_layers(const std::string& file);

}  // namespace bench

#endif
