#include "cases/framework/table.h"

#include <cmath>
#include <map>

namespace quoin_cases {
namespace {

std::multimap<std::string, void (*)(Table&)>& fillers() {
  static std::multimap<std::string, void (*)(Table&)> all;
  return all;
}

std::vector<Row>& all_rows() {
  static std::vector<Row> all;
  return all;
}

Case copy_of(AnyCase given) {
  const auto* bytes = static_cast<const uint8_t*>(given.fields);
  return {given.api, {bytes, bytes + given.api->size}};
}

void add_row(const Table& table, Use use, const char* name, AnyCase subject, AnyCase neighbour) {
  all_rows().push_back(
      {use, table.operator_name, name, table.bench_group, copy_of(subject), copy_of(neighbour)});
}

bool fill_tables() {
  for (const auto& [name, fill] : fillers()) {
    Table table{name.c_str()};
    fill(table);
  }
  return true;
}

}  // namespace

double count(const quoin_shape& shape, size_t axes) {
  double elements = 1;
  for (size_t axis = 0; axis < axes; ++axis) elements *= count(shape.dims[axis]);
  return elements;
}

double count(const quoin_shape& shape) { return count(shape, shape.rank); }

double span(double rows, double length, size_t stride) {
  return rows == 0 || length == 0 ? 0 : (rows - 1) * stride_or(stride, length) + length;
}

double image_span(double rows, double width, double channels, size_t pixel_stride,
                  size_t row_stride) {
  const double row = span(width, channels, pixel_stride);
  if (rows == 0 || row == 0) return 0;
  return (rows - 1) * stride_or(row_stride, width * stride_or(pixel_stride, channels)) + row;
}

double qp8_bytes(uint32_t mr, double rows, double channels) {
  return std::ceil(rows / mr) * mr * (std::ceil(channels / 32) * 32 + 8);
}

void Table::test(const char* name, AnyCase tested) {
  add_row(*this, Use::kTest, name, tested, tested);
}

void Table::bench(const char* name, AnyCase timed) {
  add_row(*this, Use::kBench, name, timed, timed);
}

void Table::cliff(const char* name, AnyCase timed, AnyCase neighbour) {
  add_row(*this, Use::kCliff, name, timed, neighbour);
}

void Table::create_cliff(const char* name, AnyCase timed, AnyCase neighbour) {
  add_row(*this, Use::kCreateCliff, name, timed, neighbour);
}

bool add_table(const char* operator_name, void (*fill)(Table&)) {
  fillers().emplace(operator_name, fill);
  return true;
}

std::vector<const Row*> rows(Use use) {
  [[maybe_unused]] static const bool filled = fill_tables();
  std::vector<const Row*> chosen;
  for (const Row& row : all_rows()) {
    if (row.use == use) chosen.push_back(&row);
  }
  return chosen;
}

}  // namespace quoin_cases
