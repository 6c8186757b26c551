#include <quoin/convert.h>

#include <algorithm>
#include <atomic>
#include <cfloat>
#include <cstring>

#include "core/operator.h"
#include "driver/qp8.h"
#include "operators/elementwise/scaling.h"
#include "operators/elementwise/spans.h"

namespace quoin {
namespace {

enum class Mode : uint8_t { kRows, kQp8, kWholeTensor, kQuantize, kDequantize };

struct Convert : quoin_operator {
  quoin_convert_desc desc;
  Mode mode;
  QuantizeRowsKernels row_kernels;
  ConvertKernels steps;
  size_t rows;
  size_t channels;
  size_t input_stride;  // In bytes, as is the next.
  size_t output_stride;
  quoin_convert_buffers buffers;
};

Mode mode_of(const quoin_convert_desc& desc) {
  if (is_8_bit(desc.input_type)) return Mode::kDequantize;
  if (desc.output_type == QUOIN_TYPE_QP8) return Mode::kQp8;
  if (!is_8_bit(desc.output_type)) return Mode::kRows;
  return (desc.flags & QUOIN_FLAG_DYNAMIC) != 0 ? Mode::kWholeTensor : Mode::kQuantize;
}

quoin_type code_type(const quoin_convert_desc& desc) {
  return is_8_bit(desc.input_type) ? desc.input_type : desc.output_type;
}

void run_rows(const Convert& op, const Threads& threads) {
  const auto kernel =
      op.desc.input_type == QUOIN_TYPE_F16 ? op.row_kernels.from_f16 : op.row_kernels.from_f32;
  for_each_span(threads, op.rows, 1, [&](size_t begin, size_t end) {
    kernel({at<uint8_t>(op.buffers.input, begin * op.input_stride), op.input_stride,
            at<uint8_t>(op.buffers.output, begin * op.output_stride), op.output_stride, end - begin,
            op.channels, op.buffers.computed + begin, op.desc.output_type == QUOIN_TYPE_QDU8});
  });
}

void run_qp8(const Convert& op, const Threads& threads) {
  const Qp8Steps& steps =
      op.desc.input_type == QUOIN_TYPE_F16 ? op.steps.qp8_from_f16 : op.steps.qp8_from_f32;
  const Qp8Source source = {op.buffers.input, op.input_stride, type_size(op.desc.input_type),
                            op.rows, op.channels};
  for_each_span(threads, op.rows, op.desc.qp8.mr, [&](size_t begin, size_t end) {
    pack_qp8_rows(op.desc.qp8, steps, source, begin, end, op.buffers.output);
  });
}

// Calls body(row, input, output, count). Dense rows that share their parameters are joined.
template <class Body>
void for_each_run(const Convert& op, const Threads& threads, bool shared, const Body& body) {
  const size_t input_size = type_size(op.desc.input_type);
  const size_t output_size = type_size(op.desc.output_type);
  const bool join = shared && op.input_stride == op.channels * input_size &&
                    op.output_stride == op.channels * output_size;
  for_each_piece(
      threads, join ? 1 : op.rows, join ? op.rows * op.channels : op.channels, kAlignment,
      [&](size_t row, size_t column, size_t count) {
        body(row, at<uint8_t>(op.buffers.input, row * op.input_stride + column * input_size),
             at<uint8_t>(op.buffers.output, row * op.output_stride + column * output_size), count);
      });
}

void run_given(const Convert& op, const Threads& threads, const quoin_quantization* given,
               size_t given_count) {
  for_each_run(op, threads, given_count == 1,
               [&](size_t row, const uint8_t* input, uint8_t* output, size_t count) {
                 const quoin_quantization own = given[given_count == 1 ? 0 : row % given_count];
                 const CodeOrigin origin = code_origin(code_type(op.desc), own.zero_point);
                 if (op.mode == Mode::kDequantize) {
                   op.steps.dequantize(input, at<float>(output, 0), count, own.scale, origin);
                 } else {
                   op.steps.quantize(at<float>(input, 0), output, count, own.scale,
                                     {origin.zero_point, 0, 255, origin.flip});
                 }
               });
}

void raise_to(std::atomic<int32_t>& most, int32_t value) {
  int32_t seen = most.load(std::memory_order_relaxed);
  while (seen < value && !most.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

// ONNX's DynamicQuantizeLinear. With a NaN scale, every code is 0.
quoin_quantization whole_tensor_parameters(float high, float depth) {
  if (!__builtin_isfinite(high) || !__builtin_isfinite(depth)) return {0, NAN};
  const float range = high + depth;
  if (range == 0) return {0, 1.0F};
  const float scale =
      range <= FLT_MAX ? std::max(range / 255, FLT_MIN) : (high / 2 + depth / 2) / 127.5F;
  return {std::min(round_code(depth / scale), 255), scale};
}

void run_whole_tensor(const Convert& op, const Threads& threads) {
  std::atomic<int32_t> positive{0};
  std::atomic<int32_t> negative{0};
  for_each_run(op, threads, true, [&](size_t, const uint8_t* input, uint8_t*, size_t count) {
    const Extremes extremes = op.steps.extremes(at<float>(input, 0), count);
    raise_to(positive, extremes.positive);
    raise_to(negative, extremes.negative);
  });
  const quoin_quantization parameters = whole_tensor_parameters(
      __builtin_bit_cast(float, positive.load()), __builtin_bit_cast(float, negative.load()));
  run_given(op, threads, &parameters, 1);
  *op.buffers.computed = parameters;
}

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Convert&>(base);
  if (op.mode == Mode::kRows) return run_rows(op, threads);
  if (op.mode == Mode::kQp8) return run_qp8(op, threads);
  if (op.mode == Mode::kWholeTensor) return run_whole_tensor(op, threads);
  if (op.desc.flags == 0) return run_given(op, threads, &op.desc.quantization, 1);
  run_given(op, threads, op.buffers.given, op.buffers.given_count);
}

constexpr OperatorType kConvert = {"convert", run};

quoin_status check_types(const quoin_convert_desc& desc, quoin_error* error) {
  QUOIN_TRY(check_type(desc.input_type,
                       {QUOIN_TYPE_F32, QUOIN_TYPE_F16, QUOIN_TYPE_S8, QUOIN_TYPE_U8}, "input_type",
                       error));
  if (is_8_bit(desc.input_type)) {
    return check_type(desc.output_type, {QUOIN_TYPE_F32}, "output_type", error);
  }
  if (desc.input_type == QUOIN_TYPE_F32 && is_8_bit(desc.output_type)) return QUOIN_OK;
  return check_type(desc.output_type, {QUOIN_TYPE_QD8, QUOIN_TYPE_QDU8, QUOIN_TYPE_QP8},
                    "output_type", error);
}

quoin_status read_desc(const quoin_context* given_context, const quoin_convert_desc* given,
                       Context& context, quoin_convert_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_CONVERT_DESC_INIT;
  QUOIN_TRY(
      read_struct(given, desc, QUOIN_THROUGH(quoin_convert_desc, output_type), "desc", error));
  QUOIN_TRY(check_types(desc, error));
  const bool has_codes = is_8_bit(code_type(desc));
  uint32_t offered = has_codes ? QUOIN_FLAG_QUANTIZATION_AT_SETUP : 0;
  if (desc.output_type == QUOIN_TYPE_U8) offered |= QUOIN_FLAG_DYNAMIC;
  QUOIN_TRY(check_flags(desc.flags, offered, error));
  QUOIN_REQUIRE(desc.flags != (QUOIN_FLAG_DYNAMIC | QUOIN_FLAG_QUANTIZATION_AT_SETUP), error,
                "flags DYNAMIC and QUANTIZATION_AT_SETUP exclude each other");
  if (desc.output_type == QUOIN_TYPE_QP8) return check_qp8_geometry(desc.qp8, error);
  if (!has_codes || desc.flags != 0) return QUOIN_OK;
  return check_quantization(desc.quantization, code_type(desc), "quantization", error);
}

// Resolves a row stride in elements into bytes. It is 0 if nothing lies at its multiples.
quoin_status stride_bytes(const quoin_convert_sizes& sizes, size_t stride, quoin_type type,
                          const char* name, size_t& bytes, quoin_error* error) {
  QUOIN_TRY(resolve_stride(stride, sizes.channels, name, error));
  if (sizes.channels == 0) stride = 0;
  if (sizes.rows <= 1) stride = sizes.channels;
  QUOIN_SUPPORT((Size(sizes.rows) * stride * type_size(type)).fits(), error,
                "rows and %s overflow the address space", name);
  bytes = stride * type_size(type);
  return QUOIN_OK;
}

quoin_status check_given(const Convert& op, const quoin_convert_buffers& buffers,
                         quoin_error* error) {
  QUOIN_REQUIRE(buffers.given_count != 0 || op.rows == 0, error, "given_count must be at least 1");
  QUOIN_TRY(check_pointer(buffers.given, buffers.given_count == 0, 4, "given", error));
  for (size_t i = 0; i < std::min(buffers.given_count, op.rows); ++i) {
    QUOIN_TRY(check_quantization(buffers.given[i], code_type(op.desc), "given", error));
  }
  return QUOIN_OK;
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

quoin_status quoin_convert_check(const quoin_context* context, const quoin_convert_desc* desc,
                                 quoin_error* error) {
  Context chosen;
  quoin_convert_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_convert_create(const quoin_context* context, const quoin_convert_desc* desc,
                                  quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_convert_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<Convert> convert;
  QUOIN_TRY(convert.allocate(kConvert, chosen, error));
  convert->desc = checked;
  convert->mode = mode_of(checked);
  convert->row_kernels = select_kernels<QuantizeRowsKernels>(chosen.level);
  convert->steps = select_kernels<ConvertKernels>(chosen.level);
  name_kernels(*convert, chosen.level, "convert %s to %s", type_name(checked.input_type),
               type_name(checked.output_type));
  return convert.release(op);
}

quoin_status quoin_convert_reshape(quoin_operator* op, const quoin_convert_sizes* sizes,
                                   quoin_plan* plan, quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kConvert, error));
  auto& convert = static_cast<Convert&>(*op);
  quoin_convert_sizes own = QUOIN_CONVERT_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_convert_sizes, channels), "sizes", error));
  QUOIN_TRY(check_max_threads(own.max_threads, error));
  QUOIN_TRY(stride_bytes(own, own.input_row_stride, convert.desc.input_type, "input_row_stride",
                         convert.input_stride, error));
  quoin_shape shape = {2, {own.rows, own.channels}};
  if (convert.mode == Mode::kQp8) {
    QUOIN_REQUIRE(own.output_row_stride == 0, error, "output_row_stride must be 0 for QP8");
    shape = {1, {}};
    QUOIN_TRY(quoin_qp8_size(&convert.desc.qp8, own.rows, own.channels, shape.dims, error));
  } else {
    QUOIN_TRY(stride_bytes(own, own.output_row_stride, convert.desc.output_type,
                           "output_row_stride", convert.output_stride, error));
  }
  QUOIN_SUPPORT(convert.mode != Mode::kRows || (Size(own.rows) * sizeof(quoin_quantization)).fits(),
                error, "rows overflow the address space");
  convert.rows = own.rows;
  convert.channels = own.channels;
  const double cycles =
      static_cast<double>(own.rows) * (static_cast<double>(own.channels) / 3 + 24);
  return finish_reshape(convert, shape, useful_threads(own.max_threads, cycles), 0, plan, error);
}

quoin_status quoin_convert_setup(quoin_operator* op, const quoin_convert_buffers* buffers,
                                 quoin_error* error) {
  QUOIN_TRY(begin_setup(op, kConvert, error));
  auto& convert = static_cast<Convert&>(*op);
  quoin_convert_buffers own = QUOIN_CONVERT_BUFFERS_INIT;
  QUOIN_TRY(
      read_struct(buffers, own, QUOIN_THROUGH(quoin_convert_buffers, output), "buffers", error));
  const Mode mode = convert.mode;
  const bool empty = convert.rows == 0 || convert.channels == 0;
  QUOIN_TRY(check_pointer(own.input, empty, type_size(convert.desc.input_type), "input", error));
  QUOIN_TRY(check_pointer(own.output, mode == Mode::kQp8 ? convert.rows == 0 : empty,
                          type_size(convert.desc.output_type), "output", error));
  if (mode == Mode::kRows || mode == Mode::kWholeTensor) {
    QUOIN_TRY(check_pointer(own.computed, mode == Mode::kRows && convert.rows == 0, 4, "computed",
                            error));
  }
  if (convert.desc.flags == QUOIN_FLAG_QUANTIZATION_AT_SETUP) {
    QUOIN_TRY(check_given(convert, own, error));
  } else {
    QUOIN_REQUIRE(own.given_count == 0, error, "given needs QUOIN_FLAG_QUANTIZATION_AT_SETUP");
  }
  convert.buffers = own;
  return finish_setup(convert, own.workspace, own.workspace_size, error);
}
