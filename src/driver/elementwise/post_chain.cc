#include "driver/elementwise/post_chain.h"

#include <algorithm>
#include <cmath>

#include "core/size.h"

namespace quoin {
namespace {

// Rows of elements.
struct View {
  const uint8_t* data;
  Strides strides;
};

// The links' walks, which serve every piece of one size.
struct Walks {
  size_t rows;
  size_t columns;
  Walk* of;
};

// Runs all the links on a piece that fits a tile. offsets[i] locates it in tensor i.
void run_links(const PostChain& chain, const View& first, const size_t* offsets, size_t rows,
               size_t columns, const uint8_t* scratch, Walks& walks) {
  const bool is_planned = rows == walks.rows && columns == walks.columns;
  walks.rows = rows;
  walks.columns = columns;
  const auto tensor = [&](size_t i) -> View {
    return {chain.tensors[i] + offsets[i], {{chain.axes[1].strides[i], chain.axes[0].strides[i]}}};
  };
  View previous = first;
  for (size_t i = 0; i < chain.count; ++i) {
    const PostChain::Link& link = chain.links[i];
    const size_t size = link.step.sizes[0];
    // A step may work in place, which touches less of L1, unless the size of its elements changes.
    const bool moves = i == 0 || size != previous.strides.bytes[1];
    const uint8_t* other_tile = previous.data == scratch ? scratch + kPostTileBytes : scratch;
    const View result = i + 1 == chain.count
                            ? tensor(i + 1)
                            : View{moves ? other_tile : previous.data, {{columns * size, size}}};
    const uint8_t* operands[3] = {result.data};
    Strides strides[3] = {result.strides};
    for (size_t k = 1; k < link.step.operands; ++k) {
      const quoin_post_source source = link.sources[k - 1];
      const View& running = source == QUOIN_POST_FIRST ? first : previous;
      const View input = source == QUOIN_POST_TENSOR ? tensor(i) : running;
      operands[k] = input.data;
      strides[k] = input.strides;
    }
    Walk& walk = walks.of[i];
    if (!is_planned) walk = plan_walk(link.step, {2, {rows, columns}}, strides);
    walk_span(link.step, walk, operands, 0, walk.units);
    previous = result;
  }
}

// Where each tensor's part begins, for the output's row `index`.
void locate(const PostChain& chain, size_t index, size_t column, size_t* offsets) {
  for (size_t i = 0; i <= chain.count; ++i) offsets[i] = column * chain.axes[0].strides[i];
  for (size_t axis = 1; index != 0; index /= chain.axes[axis++].size) {
    const size_t position = index % chain.axes[axis].size;
    for (size_t i = 0; i <= chain.count; ++i) offsets[i] += position * chain.axes[axis].strides[i];
  }
}

// Whether a ChainKernel can run the links. If so, `links` lacks only its tensors.
bool describe_links(const PostChain& chain, ChainLink* links) {
  for (size_t i = 0; i < chain.count; ++i) {
    const auto& [step, sources, type] = chain.links[i];
    const bool swaps = sources[0] == QUOIN_POST_TENSOR && step.operation != QUOIN_BINARY_PRELU;
    const bool runs_on = i == 0 || sources[swaps ? 1 : 0] == QUOIN_POST_PREVIOUS;
    if (step.chain == nullptr || !runs_on || sources[swaps ? 0 : 1] != QUOIN_POST_TENSOR ||
        chain.axes[0].strides[i] != sizeof(float)) {
      return false;
    }
    links[i] = {
        {}, step.operation, step.min != -INFINITY || step.max != INFINITY, step.min, step.max};
  }
  return chain.axes[0].strides[chain.count] == sizeof(float);
}

// Runs all the links in one pass over some rows, unless the kernel declines their size.
bool run_in_registers(const PostChain& chain, ChainLink* links, const PostBlock& block, size_t row,
                      size_t rows) {
  size_t offsets[QUOIN_MAX_POST_OPS + 1];
  locate(chain, block.first_row + row, block.first_column, offsets);
  const auto tensor = [&](size_t i) -> ChainRows {
    return {chain.tensors[i] + offsets[i], chain.axes[1].strides[i]};
  };
  for (size_t i = 0; i < chain.count; ++i) links[i].tensor = tensor(i);
  const ChainRows input = {at<uint8_t>(block.values, row * block.row_stride), block.row_stride};
  return chain.links->step.chain(
      {input, tensor(chain.count), rows, block.columns, links, chain.count});
}

}  // namespace

void run_post_chain(const PostChain& chain, const PostBlock& block, uint8_t* scratch) {
  QUOIN_CHECK(chain.count != 0);
  if (block.columns == 0) return;
  size_t capacity = SIZE_MAX;  // The elements of a piece. A single link needs no tile.
  for (size_t i = 0; i + 1 < chain.count; ++i) {
    capacity = std::min(capacity, kPostTileBytes / chain.links[i].step.sizes[0]);
  }
  const size_t width = std::min(block.columns, capacity);
  const size_t height = capacity / width;
  const size_t size = chain.first_size;
  Walks walks = {0, 0, at<Walk>(scratch, 2 * kPostTileBytes)};
  ChainLink links[QUOIN_MAX_POST_OPS];
  const bool has_kernel = describe_links(chain, links);
  for (size_t row = 0, rows = 0; row < block.rows; row += rows) {
    const size_t index = block.first_row + row;
    rows = std::min(block.rows - row, chain.axes[1].size - index % chain.axes[1].size);
    if (has_kernel && run_in_registers(chain, links, block, row, rows)) continue;
    rows = std::min(rows, height);
    for (size_t column = 0; column < block.columns; column += width) {
      size_t offsets[QUOIN_MAX_POST_OPS + 1];
      locate(chain, index, block.first_column + column, offsets);
      const View first = {at<uint8_t>(block.values, row * block.row_stride + column * size),
                          {{block.row_stride, size}}};
      run_links(chain, first, offsets, rows, std::min(width, block.columns - column), scratch,
                walks);
    }
  }
}

}  // namespace quoin
