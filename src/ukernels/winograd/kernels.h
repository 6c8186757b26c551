// The Winograd kernels, over one of the structs of operands.h.
#pragma once

#include "ukernels/winograd/operands.h"
#include "ukernels/winograd/transforms.h"

namespace quoin {
namespace {

template <class Type>
class Winograd {
  using Operand = typename Type::Operand;
  using Sum = typename Type::Sum;
  static constexpr bool kIsFloat = Type::kSums == Sums::kF32;
  static constexpr size_t kElementSize = sizeof(typename Type::Element);
  static constexpr size_t kElements = sizeof(Operand) / kElementSize;
  static constexpr size_t kOperandColumns = Simd::kLanes * Type::kSumsPerOperand;
  static constexpr size_t kVectors = Tuning::kWinogradVectors;
  static constexpr size_t kRows = Tuning::kWinogradRows;

 public:
  static WinogradSet kernels(WinogradCosts costs) {
    WinogradSet set{};
    set.transform_inputs = transform_inputs;
    set.transform_outputs = transform_outputs;
    set.element_size = kElementSize;
    set.k_group = Type::kGroup;
    set.lanes = Simd::kLanes;
    set.most_rows = kRows;
    set.most_vectors = kVectors;
    set.least_channels = kElements;
    set_products(costs, set);
    return set;
  }

  // What a level with VNNI changes: the multiplies, and whatever reads the packed weights.
  static void set_products(WinogradCosts costs, WinogradSet& set) {
    set.transform_weights = transform_weights;
    if constexpr (kIsFloat) {
      set.are_mixed = are_mixed;
      set.measure_pixels = measure_pixels;
    } else {
      set.largest_magnitude = largest_magnitude;
    }
    list_products<kVectors>(set);
    set.packed_group = Type::kPackedGroup;
    set.costs = costs;
  }

 private:
  // Each point is a stream of its own, and there are too many for the hardware to follow.
  static QUOIN_INLINE void store_point(uint8_t* to, Operand v) {
    __builtin_prefetch(to + 2 * 64, 1, 3);
    store(to, v);
  }

  static void transform_inputs(const InputTile& tile, size_t first, size_t channels, uint8_t* to,
                               size_t point_stride) {
    if (kIsFloat || tile.is_signed)
      return inputs_of_sign<true>(tile, first, channels, to, point_stride);
    inputs_of_sign<kIsFloat>(tile, first, channels, to, point_stride);
  }

  // The last vector of channels overlaps the one before.
  template <bool kSigned>
  static QUOIN_INLINE void inputs_of_sign(const InputTile& tile, size_t first, size_t channels,
                                          uint8_t* points, size_t stride) {
    for (size_t next = 0; next < channels; next += kElements) {
      const size_t channel = smaller(next, channels - kElements);
      const size_t offset = (first + channel) * Type::kSourceSize;
      uint8_t* to = points + channel * kElementSize;
      Operand side[kTileSide];
      const auto transform_from = [&](size_t pixel, size_t step) QUOIN_BODY {
        QUOIN_UNROLL for (size_t i = 0; i < kTileSide; ++i) {
          side[i] = Type::template load_inputs<kSigned>(tile.pixels[pixel + i * step] + offset);
        }
        transform_input_side(side);
      };
      const auto write = [&]() QUOIN_BODY {
        QUOIN_UNROLL for (size_t i = 0; i < kTileSide; ++i, to = opaque(to + stride)) {
          store_point(to, side[i]);
        }
      };
      // Taking 128 off every unsigned code changes point 1 alone.
      if (tile.is_line) {
        transform_from(0, 1);
        if constexpr (!kSigned) side[1] += 6 * 128;
        write();
        continue;
      }
      Operand half_done[kTileSide][kTileSide];
      for (size_t x = 0; x < kTileSide; ++x) {
        transform_from(x, kTileSide);
        if constexpr (!kSigned) side[1] += 6 * 128;
        QUOIN_UNROLL for (size_t y = 0; y < kTileSide; ++y) half_done[y][x] = side[y];
      }
      for (const Operand(&row)[kTileSide] : half_done) {
        QUOIN_UNROLL for (size_t x = 0; x < kTileSide; ++x) side[x] = row[x];
        transform_input_side(side);
        write();
      }
    }
  }

  // Calls visit(read, operand) for each step and then each operand across the columns, where
  // read(tap) gives a tap's weights less their zero points.
  template <class Visit>
  static QUOIN_INLINE void for_each_operand(const PackedTaps& from, const Visit& visit) {
    constexpr size_t kPacked = Type::kPackedGroup;
    QUOIN_CHECK(from.layout.k_group == kPacked);
    constexpr size_t kParts = kPacked / Type::kGroup;
    constexpr size_t kColumnBytes = kPacked * Type::kSourceSize;
    const size_t width = from.layout.panel_width;
    const size_t operands = from.columns / kOperandColumns;
    size_t offsets[kVectors];
    [[maybe_unused]] Operand zero_points[kVectors];
    for (size_t i = 0, column = 0; i < operands; ++i, column += kOperandColumns) {
      offsets[i] = column / width * from.panel_stride + column % width * kColumnBytes;
      if constexpr (!kIsFloat) zero_points[i] = Type::zero_points(from.zero_points + column);
    }
    const size_t steps = (from.channels + Type::kGroup - 1) / Type::kGroup;
    for (size_t step = 0; step < steps; ++step) {
      for (size_t i = 0; i < operands; ++i) {
        const size_t offset = step / kParts * width * kColumnBytes + offsets[i];
        const auto read = [&](const uint8_t* tap) QUOIN_BODY {
          if (tap == nullptr) return Operand{};
          // The next channels are needed next. They may lie past the end, which does no harm.
          __builtin_prefetch(opaque(tap) + offset + 8 * 64);
          const Operand weights = Type::load_weights(tap + offset, step % kParts);
          if constexpr (kIsFloat) {
            return weights;
          } else {
            return Operand{weights - zero_points[i]};
          }
        };
        visit(read, i);
      }
    }
  }

  static void transform_weights(const PackedTaps& from, TileTaps taps, uint8_t* points,
                                size_t stride) {
    for_each_operand(from, [&](const auto& read, size_t /*operand*/) QUOIN_BODY {
      uint8_t* to = points;
      points += sizeof(Operand);
      const auto write_row = [&](Operand w0, Operand w1, Operand w2) QUOIN_BODY {
        Operand row[kTileSide];
        transform_weight_side(w0, w1, w2, taps.across, row);
        QUOIN_UNROLL for (size_t x = 0; x < kTileSide; ++x, to = opaque(to + stride)) {
          store_point(to, row[x]);
        }
      };
      const uint8_t* const* tap = from.taps;
      if (taps.down == 1) return write_row(read(tap[0]), read(tap[1]), read(tap[2]));
      Operand columns[kMostWinogradTaps][kTileSide];
      QUOIN_UNROLL for (size_t x = 0; x < kMostWinogradTaps; ++x) {
        transform_weight_side(read(tap[x]), read(tap[3 + x]), read(tap[6 + x]), taps.down,
                              columns[x]);
      }
      for (size_t y = 0; y < kTileSide; ++y) write_row(columns[0][y], columns[1][y], columns[2][y]);
    });
  }

  static uint32_t largest_magnitude(const PackedTaps& from) {
    Sum sums[kVectors] = {};
    for_each_operand(from, [&](const auto& read, size_t operand) QUOIN_BODY {
      const auto weights = bits<typename Type::Signed>(read(from.taps[0]));
      Type::add(sums + operand * Type::kSumsPerOperand, Operand{} + 1,
                bits<Operand>(weights < 0 ? -weights : weights));
    });
    int32_t largest = 0;
    for (size_t column = 0; column < from.columns; ++column) {
      const int32_t sum = sums[column / Simd::kLanes][column % Simd::kLanes];
      if (sum > largest) largest = sum;
    }
    return static_cast<uint32_t>(largest);
  }

  static bool are_mixed(const PackedTaps& from) {
    Simd::I32 positives[kVectors] = {};
    Simd::I32 negatives[kVectors] = {};
    Sum magnitudes[kVectors] = {};
    for_each_operand(from, [&](const auto& read, size_t operand) QUOIN_BODY {
      const Operand weights = read(from.taps[0]);
      positives[operand] -= weights > 0;  // True is -1.
      negatives[operand] -= weights < 0;
      magnitudes[operand] += bits<Sum>(bits<Simd::I32>(weights) & INT32_MAX);
    });
    for (size_t column = 0; column < from.columns; ++column) {
      const auto own = [&](const auto& all) {
        return all[column / Simd::kLanes][column % Simd::kLanes];
      };
      if (own(magnitudes) == 0) continue;
      const size_t zeros = from.channels - static_cast<size_t>(own(positives) + own(negatives));
      const bool is_mixed = own(positives) != 0 && own(negatives) != 0 &&
                            16 * zeros <= from.channels && own(magnitudes) <= 0x1p40F;
      if (!is_mixed) return false;
    }
    return true;
  }

  static void measure_pixels(const uint8_t* from, size_t stride, size_t pixels, size_t channels,
                             int32_t* to) {
    constexpr size_t kLanes = Simd::kLanes;
    for (size_t first = 0; first < pixels; first += kLanes) {
      Simd::I32 largest[kLanes] = {};
      for (size_t next = 0; next < channels; next += kLanes) {
        const uint8_t* pixel =
            from + first * stride + smaller(next, channels - kLanes) * sizeof(float);
        QUOIN_UNROLL for (size_t i = 0; i < kLanes; ++i) {
          const Simd::I32 magnitude = load<Simd::I32>(pixel) & INT32_MAX;
          largest[i] = largest[i] > magnitude ? largest[i] : magnitude;
          if (first + i + 1 == pixels) break;
          pixel = opaque(pixel + stride);
        }
      }
      QUOIN_UNROLL for (size_t count = kLanes / 2; count != 0; count /= 2) {
        QUOIN_UNROLL for (size_t i = 0; i < kLanes / 2; ++i) {
          if (i < count) largest[i] = Simd::pair_max(largest[2 * i], largest[2 * i + 1]);
        }
      }
      store(to + first, largest[0]);
    }
  }

  template <size_t kTileRows, size_t kWidth>
  static QUOIN_INLINE void multiply_rows(const PointProducts& args, const uint8_t* inputs,
                                         const uint8_t* weights, size_t next_weights,
                                         const uint8_t* run, size_t run_step, uint8_t* sums) {
    constexpr size_t kOperands = kWidth / Type::kSumsPerOperand;
    constexpr size_t kStep = Type::kGroup * kElementSize;
    Sum acc[kTileRows][kWidth] = {};
    const uint8_t* rows[kTileRows];
    QUOIN_UNROLL for (size_t i = 0; i < kTileRows; ++i) {
      rows[i] = inputs + i * args.input_tile_stride;
      const uint8_t* stored = sums + i * args.sum_tile_stride;
      QUOIN_UNROLL for (size_t v = 0; v < kWidth; ++v) {
        if (args.resumes) acc[i][v] = load_vector<Sum>(stored, v);
        // The next point's sums follow these.
        if (v * sizeof(Sum) % 64 == 0)
          __builtin_prefetch(stored + (kWidth + v) * sizeof(Sum), 1, 2);
      }
    }
    const uint8_t* ahead = inputs + 2 * kTileRows * args.input_tile_stride;
    const size_t end = args.steps * kStep;
    size_t k = 0;
    do {
      __builtin_prefetch(ahead);
      __builtin_prefetch(weights + next_weights);
      __builtin_prefetch(run, 0, 2);
      ahead += kTileRows * kStep;
      run += run_step;
      Operand w[kOperands];
      QUOIN_UNROLL for (size_t v = 0; v < kOperands; ++v) {
        w[v] = in_register(load_vector<Operand>(weights, v));
      }
      QUOIN_UNROLL for (size_t i = 0; i < kTileRows; ++i) {
        const Operand input = Type::broadcast(rows[i] + k);
        QUOIN_UNROLL for (size_t v = 0; v < kOperands; ++v) {
          Type::add(&acc[i][v * Type::kSumsPerOperand], input, w[v]);
        }
      }
      weights += kOperands * sizeof(Operand);
      k += kStep;
    } while (k != end);
    QUOIN_UNROLL for (size_t i = 0; i < kTileRows;
                      ++i, sums = opaque(sums + args.sum_tile_stride)) {
      QUOIN_UNROLL for (size_t v = 0; v < kWidth; ++v) store(sums + v * sizeof(Sum), acc[i][v]);
    }
  }

  template <size_t kWidth>
  static void multiply(const PointProducts& given) {
    const PointProducts args = given;
    for (size_t point = 0, fetched = 0; point < args.points; ++point) {
      const uint8_t* inputs = args.inputs + point * args.input_point_stride;
      const uint8_t* weights = args.weights + point * args.weight_point_stride;
      uint8_t* sums = args.sums + point * kWidth * sizeof(Sum);
      for (size_t left = args.tiles, turn = 0; left != 0; ++turn) {
        // The rows take turns at prefetching the lines of the next point's weights.
        const size_t next = args.weight_point_stride + turn * 64 % (kWidth * sizeof(Sum));
        // 8 rows go as 4 and 4, so there is no need for a tile of 2.
        const size_t rows = left == 8 ? 4 : smaller(left, kRows);
        const bool fetches = fetched < args.run_count;
        const uint8_t* run = fetches ? args.runs[fetched++] : inputs;
        const size_t run_step = fetches ? args.run_step : 0;
        if (kRows != 4 && rows == kRows) {
          multiply_rows<kRows, kWidth>(args, inputs, weights, next, run, run_step, sums);
        } else {
          multiply_rows<4, kWidth>(args, inputs, weights, next, run, run_step, sums);
        }
        left -= rows;
        inputs += rows * args.input_tile_stride;
        sums += rows * args.sum_tile_stride;
      }
    }
  }

  template <size_t kWidth>
  static void list_products(WinogradSet& set) {
    set.multiply[kWidth - 1] = multiply<kWidth>;
    if constexpr (kWidth > Tuning::kPanelVectors) {
      list_products<kWidth - Tuning::kPanelVectors>(set);
    }
  }

  using Value = typename Type::WrappingSum;

  // Divides by 24 for each side, as transforms.h explains, and adds the column's initial value.
  static QUOIN_INLINE Sum restore(Value scaled, bool is_line, Value initial) {
    if constexpr (kIsFloat) {
      return Simd::multiply_add(initial, scaled, Simd::splat(is_line ? 1.0F / 24 : 1.0F / 576));
    } else {
      constexpr uint32_t kInverseOf3 = 0xAAAAAAAB;
      const Value product = scaled * (is_line ? kInverseOf3 : kInverseOf3 * kInverseOf3);
      return bits<Sum>(bits<Value>(bits<Sum>(product) >> Simd::splat(is_line ? 3 : 6)) + initial);
    }
  }

  template <size_t kTaps>
  static QUOIN_INLINE void transform_columns(Value* sums, size_t row) {
    for (Value* column = sums; column != sums + row; ++column) {
      // The next tile's sums.
      QUOIN_UNROLL for (size_t y = 0; y < kTileSide; ++y)
          __builtin_prefetch(column + (kTileSide + y) * row + 1);
      transform_output_side<kTaps>(column, row,
                                   [&](size_t y, Value v) QUOIN_BODY { column[y * row] = v; });
    }
  }

  // Finishes the wanted outputs from registers, two vectors at a time, by the common epilogue.
  template <size_t kTaps>
  static QUOIN_INLINE void finish_rows(const OutputTile& tile, const Value* sums,
                                       const Epilogue& epilogue) {
    constexpr size_t kOutputs = kTileSide + 1 - kTaps;
    const size_t vectors = tile.vectors;
    const bool is_line = tile.taps.down == 1;
    const uint32_t stages = kIsFloat ? epilogue.stages & kClamp : uint32_t{kStoreCodes};
    for (size_t v = 0; v < vectors; v += 2) {
      const RowEpilogue<Simd, Type::kSums, 2> finish(epilogue, v, 2 * Simd::kLanes);
      uint8_t* line = tile.out;
      for (size_t y = tile.down.begin; y < tile.down.end; ++y, line += tile.down.stride) {
        Sum results[kOutputs][2];
        QUOIN_UNROLL for (size_t i = 0; i < 2; ++i) {
          const auto first = load_vector<Value>(epilogue.columns.initial, v + i);
          transform_output_side<kTaps>(sums + y * kTileSide * vectors + v + i, vectors,
                                       [&](size_t x, Value scaled) QUOIN_BODY {
                                         results[x][i] = restore(scaled, is_line, first);
                                       });
        }
        uint8_t* out = line;
        QUOIN_UNROLL for (size_t x = 0; x < kOutputs; ++x) {
          if (x < tile.across.begin || x >= tile.across.end) continue;
          finish(stages, results[x], 0, out);
          // The next tile's output, since a store that misses the cache holds up all the others.
          QUOIN_UNROLL for (size_t i = 0; kIsFloat && i < 2 * sizeof(Sum); i += 64) {
            __builtin_prefetch(out + kOutputs * tile.across.stride + v * sizeof(Sum) + i, 1);
          }
          out += tile.across.stride;
        }
      }
    }
  }

  // Any epilogue, and any number of columns, a row of outputs at a time.
  template <size_t kTaps>
  static QUOIN_INLINE void finish_rows_from_memory(const OutputTile& tile, const Value* sums,
                                                   const Epilogue& epilogue) {
    const size_t vectors = tile.vectors;
    const size_t count = tile.across.end - tile.across.begin;
    uint8_t* out[kTileSide];
    for (size_t x = 0; x < count; ++x) out[x] = tile.out + x * tile.across.stride;
    for (size_t y = tile.down.begin; y < tile.down.end; ++y) {
      Sum results[kTileSide * kVectors];
      for (size_t v = 0; v < vectors; ++v) {
        const auto first = load_vector<Value>(epilogue.columns.initial, v);
        transform_output_side<kTaps>(
            sums + y * kTileSide * vectors + v, vectors, [&](size_t x, Value scaled) QUOIN_BODY {
              results[x * vectors + v] = restore(scaled, tile.taps.down == 1, first);
            });
      }
      finish_from_memory<Type::kSums>(
          epilogue, tile.columns,
          SpilledTile{results + tile.across.begin * vectors, vectors, count, 0, out,
                      (y - tile.down.begin) * tile.down.stride});
    }
  }

  static void transform_outputs(const OutputTile& given, const Epilogue& epilogue) {
    const OutputTile tile = given;
    QUOIN_CHECK(tile.vectors <= kVectors);
    auto* sums = reinterpret_cast<Value*>(tile.sums);
    if (tile.taps.down == 3) transform_columns<3>(sums, kTileSide * tile.vectors);
    if (tile.taps.down == 2) transform_columns<2>(sums, kTileSide * tile.vectors);
    if (tile.columns % (2 * Simd::kLanes) == 0 && (kIsFloat || epilogue.stages == kStoreCodes)) {
      tile.taps.across == 3 ? finish_rows<3>(tile, sums, epilogue)
                            : finish_rows<2>(tile, sums, epilogue);
    } else if (tile.taps.across == 3) {
      finish_rows_from_memory<3>(tile, sums, epilogue);
    } else {
      finish_rows_from_memory<2>(tile, sums, epilogue);
    }
  }
};

}  // namespace
}  // namespace quoin
