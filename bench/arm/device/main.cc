// quoin_device_bench: times whole networks and a table of layers, and prints a table in Markdown.
#include <cstdio>
#include <exception>
#include <functional>
#include <string>

#include "network.h"
#include "timing.h"

namespace bench {
namespace {

constexpr const char* kUsage = "usage: quoin_device_bench [LAYERS.tsv [LEVEL]]\n";
constexpr double kSecondsForEach = 0.3;

Layer square(uint32_t outputs, uint32_t kernel, uint32_t stride = 1, uint32_t groups = 1) {
  Layer layer;
  layer.y = layer.x = {0, kernel, stride, kernel / 2};
  layer.cout = outputs;
  layer.groups = groups;
  return layer;
}

struct Stage {
  uint32_t channels;
  uint32_t blocks;
  uint32_t stride;  // Of the first block.
};

Tensor mobilenet_v2(Network& net) {
  const auto activated = [&](Tensor x, const Layer& layer) {
    return net.convolution(x, layer, 0, 6);
  };
  Tensor x = activated(net.input(), square(32, 3, 2));
  x = net.convolution(activated(x, square(32, 3, 1, 32)), square(16, 1));
  for (const Stage stage :
       {Stage{24, 2, 2}, {32, 3, 2}, {64, 4, 2}, {96, 3, 1}, {160, 3, 2}, {320, 1, 1}}) {
    for (uint32_t block = 0; block < stage.blocks; ++block) {
      const uint32_t wide = 6 * x.channels;
      Tensor y = activated(x, square(wide, 1));
      y = activated(y, square(wide, 3, block == 0 ? stage.stride : 1, wide));
      y = net.convolution(y, square(stage.channels, 1));
      x = block == 0 ? y : net.add(x, y);
    }
  }
  return net.product(net.mean_of_pixels(activated(x, square(1280, 1))), 1000);
}

Tensor resnet_50(Network& net) {
  Tensor x = net.max_pool(net.convolution(net.input(), square(64, 7, 2), 0));
  for (const Stage stage : {Stage{64, 3, 1}, {128, 4, 2}, {256, 6, 2}, {512, 3, 2}}) {
    for (uint32_t block = 0; block < stage.blocks; ++block) {
      Tensor y = net.convolution(x, square(stage.channels, 1), 0);
      y = net.convolution(y, square(stage.channels, 3, block == 0 ? stage.stride : 1), 0);
      y = net.convolution(y, square(4 * stage.channels, 1));
      x = net.add(block == 0 ? net.convolution(x, square(y.channels, 1, stage.stride)) : x, y, 0);
    }
  }
  return net.product(net.mean_of_pixels(x), 1000);
}

void print_row(const char* level, const std::string& name, const Dims& input, bool has_int4,
               const std::function<Tensor(Network&)>& build) {
  std::string cells;
  for (const Form form : {Form::kF32, Form::kInt8, Form::kInt4}) {
    char cell[32] = "";
    if (form != Form::kInt4 || has_int4) {
      Network net(level, form, input);
      std::snprintf(cell, sizeof cell, "%.3f", 1e3 * net.seconds(build(net), kSecondsForEach));
    }
    cells += std::string(" ") + cell + " |";
  }
  std::printf("| %s |%s\n", name.c_str(), cells.c_str());
  std::fflush(stdout);
}

const char* best_level() {
  const char* best = nullptr;
  for (size_t i = 0; const char* name = quoin_level_name(i); ++i) {
    if (quoin_level_supported(name) != 0) best = name;
  }
  return best;
}

void print_table(const char* level, const std::vector<Layer>& layers) {
  std::printf(
      "| Quoin %d.%d.%d, `%s`, one thread: ms | f32 | int8 | int4 |\n|---|---:|---:|---:|\n",
      QUOIN_VERSION_MAJOR, QUOIN_VERSION_MINOR, QUOIN_VERSION_PATCH, level);
  print_row(level, "MobileNetV2", {1, 224, 224, 3}, false, mobilenet_v2);
  print_row(level, "ResNet-50", {1, 224, 224, 3}, false, resnet_50);
  for (const Layer& layer : layers) {
    const std::string name = std::string(name_of(layer.op)) + " " + layer.name;
    if (layer.is_convolution()) {
      print_row(level, name, {1, layer.y.size, layer.x.size, layer.cin}, false,
                [&](Network& net) { return net.convolution(net.input(), layer); });
    } else if (layer.op == Op::kMatmul) {
      print_row(level, name, {layer.y.size, layer.cin}, true,
                [&](Network& net) { return net.product(net.input(), layer.cout); });
    }
  }
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  if (argc > 3 || (argc > 1 && argv[1][0] == '-')) {
    std::fputs(bench::kUsage, stderr);
    return 2;
  }
  const char* level = argc > 2 ? argv[2] : bench::best_level();
  if (quoin_level_supported(level) == 0) {
    std::fprintf(stderr, "quoin_device_bench: this CPU has no level %s\n", level);
    return 1;
  }
  bench::print_table(level, argc > 1 ? bench::read_layers(argv[1]) : std::vector<bench::Layer>());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "quoin_device_bench: %s\n", error.what());
  return 1;
}
