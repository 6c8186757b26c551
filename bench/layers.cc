#include "layers.h"

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <sstream>
#include <stdexcept>

namespace bench {
namespace {

constexpr uint32_t kMaxField = 1 << 24;
constexpr double kMaxElements = 1 << 30;
constexpr const char* kColumns =
    "op\tname\th\tw\tcin\tcout\tkh\tkw\tstride_h\tstride_w\tpad_h\tpad_w\toutput_pad_h\t"
    "output_pad_w\tgroups";

using Cells = std::vector<std::string>;
using Row = std::map<std::string, std::string>;

// Trims each cell, and drops the empty ones that spreadsheets leave at the end of a line.
Cells split_cells(const std::string& line) {
  Cells cells;
  std::istringstream stream(line);
  for (std::string cell; std::getline(stream, cell, '\t');) {
    cell.erase(cell.find_last_not_of(" \r\"") + 1);
    cell.erase(0, cell.find_first_not_of(" \""));
    cells.push_back(cell);
  }
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

Cells parse_header(Cells header) {
  for (std::string& cell : header) {
    for (char& c : cell) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  for (const std::string& column : split_cells(kColumns)) {
    if (std::count(header.begin(), header.end(), column) != 1) {
      throw std::runtime_error(
          "the header needs exactly one column '" + column +
          "'; a table is UTF-8 text, with tabs between columns and LF or CRLF after lines");
    }
  }
  return header;
}

Op parse_op(const std::string& text) {
  for (Op op : {Op::kConvTranspose, Op::kConv, Op::kMatmul, Op::kConvert}) {
    if (text == name_of(op)) return op;
  }
  throw std::runtime_error("op is '" + text + "', not conv_transpose, conv, matmul or convert");
}

void check_axis(const Layer& layer, const Axis& axis, const std::string& name) {
  if (layer.op == Op::kConvTranspose && axis.output_pad >= axis.stride) {
    throw std::runtime_error("output_pad_" + name + " must be below stride_" + name);
  }
  if (layer.op != Op::kConvTranspose && axis.output_pad != 0) {
    throw std::runtime_error("output_pad_" + name + " must be 0, except for conv_transpose");
  }
  if (layer.output_size(axis) < 1) {
    throw std::runtime_error(name + ", k" + name + " and pad_" + name + " leave no output");
  }
  if (!layer.is_convolution() && (axis.kernel != 1 || axis.stride != 1 || axis.pad != 0)) {
    throw std::runtime_error("only a convolution has a kernel, stride or pad along " + name);
  }
}

void check_layer(const Layer& layer) {
  if (layer.name.empty()) throw std::runtime_error("name is empty");
  if (layer.name.find('\0') != std::string::npos) throw std::runtime_error("name holds a NUL");
  check_axis(layer, layer.y, "h");
  check_axis(layer, layer.x, "w");
  if (!layer.is_convolution() && (layer.x.size != 1 || layer.groups != 1)) {
    throw std::runtime_error("w and groups must be 1 for matmul and convert, whose rows are in h");
  }
  if (layer.cin % layer.groups != 0 || layer.cout % layer.groups != 0) {
    throw std::runtime_error("groups must divide cin and cout");
  }
  // In double, since the products may pass 2^64.
  const double input = 1.0 * layer.cin * layer.y.size * layer.x.size;
  const double output = layer.cout * static_cast<double>(layer.output_size(layer.y)) *
                        static_cast<double>(layer.output_size(layer.x));
  const double weights =
      1.0 * layer.cin / layer.groups * layer.cout * layer.y.kernel * layer.x.kernel;
  if (std::max({input, output, weights}) > kMaxElements) {
    throw std::runtime_error("a tensor has more than 2^30 elements");
  }
}

Layer parse_layer(const Cells& header, const Cells& cells) {
  if (cells.size() > header.size()) {
    throw std::runtime_error(std::to_string(cells.size()) + " cells, but the header has " +
                             std::to_string(header.size()));
  }
  Row row;
  for (size_t i = 0; i < cells.size(); ++i) row[header[i]] = cells[i];
  const auto field = [&](const std::string& column, uint32_t min) {
    return parse_count(column, row[column], min, kMaxField);
  };
  const auto axis = [&](const std::string& name) {
    const std::string dilation = "dilation_" + name;
    const bool has_dilation = std::count(header.begin(), header.end(), dilation) != 0;
    return Axis{field(name, 1),
                field("k" + name, 1),
                field("stride_" + name, 1),
                field("pad_" + name, 0),
                field("output_pad_" + name, 0),
                has_dilation ? field(dilation, 1) : 1};
  };
  Layer layer{parse_op(row["op"]), row["name"],      axis("h"),         axis("w"),
              field("cin", 1),     field("cout", 1), field("groups", 1)};
  check_layer(layer);
  return layer;
}

// The pairs of a position and a kernel tap along `axis` that join a real input to a real output.
double real_taps(const Layer& layer, const Axis& axis) {
  int64_t coarse = layer.output_size(axis);
  int64_t fine = axis.size;
  if (layer.op == Op::kConvTranspose) std::swap(coarse, fine);
  int64_t taps = 0;
  for (int64_t i = 0; i < coarse; ++i) {
    const int64_t first = i * axis.stride - axis.pad;
    const auto taps_before = [&](int64_t end) {
      return std::clamp<int64_t>((end - first + axis.dilation - 1) / axis.dilation, 0, axis.kernel);
    };
    taps += taps_before(fine) - taps_before(0);
  }
  return static_cast<double>(taps);
}

}  // namespace

int64_t Layer::output_size(const Axis& axis) const {
  const int64_t size = axis.size;
  const int64_t overhang = int64_t{axis.kernel - 1} * axis.dilation + 1 - 2 * int64_t{axis.pad};
  if (op == Op::kConvTranspose) return (size - 1) * axis.stride + overhang + axis.output_pad;
  return size < overhang ? 0 : (size - overhang) / axis.stride + 1;
}

size_t Layer::input_elements() const { return size_t{y.size} * x.size * cin; }

size_t Layer::output_elements() const {
  if (op == Op::kConvert) return input_elements();
  return static_cast<size_t>(output_size(y) * output_size(x)) * cout;
}

size_t Layer::weights_per_channel() const { return size_t{y.kernel} * x.kernel * (cin / groups); }

double Layer::multiply_adds() const {
  if (op == Op::kConvert) return 0;
  return real_taps(*this, y) * real_taps(*this, x) * cin * cout / groups;
}

const char* name_of(Op op) {
  constexpr const char* kNames[] = {"conv_transpose", "conv", "matmul", "convert"};
  return kNames[static_cast<int>(op)];
}

const char* name_of(Path path) {
  constexpr const char* kNames[] = {"int8",         "f32",      "dyn_int8",
                                    "dyn_int4_b32", "f32_qdu8", "f32_winograd"};
  return kNames[static_cast<int>(path)];
}

std::vector<Path> paths_of(const Layer& layer) {
  const Op op = layer.op;
  const auto has_three_taps = [](const Axis& axis) { return axis.kernel == 3 && axis.stride == 1; };
  if (op == Op::kConvTranspose) return {Path::kInt8};
  if (op == Op::kConv && layer.groups == 1 && has_three_taps(layer.y) && has_three_taps(layer.x)) {
    return {Path::kInt8, Path::kF32, Path::kF32Winograd};
  }
  if (op == Op::kConv) return {Path::kInt8, Path::kF32};
  if (op == Op::kMatmul) return {Path::kF32, Path::kDynInt8, Path::kDynInt4};
  return {Path::kF32ToQdu8};
}

uint32_t parse_count(const std::string& what, const std::string& text, uint32_t min, uint32_t max) {
  char* stop = nullptr;
  const double value = std::strtod(text.c_str(), &stop);
  const bool is_decimal = !text.empty() && text.find_first_not_of("0123456789.eE+-") == text.npos;
  if (!is_decimal || *stop != '\0' || value != std::floor(value) || value < min || value > max) {
    throw std::runtime_error(what + " is '" + text + "', not a whole number from " +
                             std::to_string(min) + " to " + std::to_string(max));
  }
  // Much of the world writes a thousand like this.
  if (value > 0 && value < 1000 && text == std::to_string(std::lround(value)) + ".000") {
    throw std::runtime_error(what + " is '" + text + "', which may mean thousands; drop the point");
  }
  return static_cast<uint32_t>(value);
}

std::vector<Layer> read_layers(const std::string& file) {
  std::ifstream stream(file);
  Cells header;
  std::vector<Layer> layers;
  std::string line;
  for (size_t number = 1; std::getline(stream, line); ++number) {
    if (line.rfind("\xEF\xBB\xBF", 0) == 0) line.erase(0, 3);  // A byte order mark.
    const Cells cells = split_cells(line);
    if (cells.empty() || cells[0][0] == '#') continue;
    try {
      if (header.empty()) {
        header = parse_header(cells);
      } else {
        layers.push_back(parse_layer(header, cells));
      }
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(file + ", line " + std::to_string(number) + ": " + error.what());
    }
  }
  if (!stream.eof()) throw std::runtime_error("cannot read " + file + ": " + std::strerror(errno));
  if (layers.empty()) throw std::runtime_error(file + " holds no layers");
  return layers;
}

}  // namespace bench
