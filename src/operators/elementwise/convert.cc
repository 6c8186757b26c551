// Convert's calls and their checks.
#include "operators/elementwise/convert.h"

#include <algorithm>

#include "driver/qp8.h"
#include "operators/elementwise/scaling.h"

namespace quoin {
namespace {

quoin_type code_type(const quoin_convert_desc& desc) {
  return is_8_bit(desc.input_type) ? desc.input_type : desc.output_type;
}

bool reports_each_row(const quoin_convert_desc& desc) {
  return desc.output_type == QUOIN_TYPE_QD8 || desc.output_type == QUOIN_TYPE_QDU8;
}

bool changes_width(const quoin_convert_desc& desc) {
  return (desc.input_type == QUOIN_TYPE_F16 && desc.output_type == QUOIN_TYPE_F32) ||
         (desc.input_type == QUOIN_TYPE_F32 && desc.output_type == QUOIN_TYPE_F16);
}

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Convert&>(base);
  op.run(op, threads);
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
  if (changes_width(desc)) return QUOIN_OK;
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
  QUOIN_TRY(check_pointer(buffers.given, buffers.given_count == 0, alignof(quoin_quantization),
                          "given", error));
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
  convert->row_kernels = select_kernels<QuantizeRowsKernels>(chosen.level);
  convert->steps = select_kernels<ConvertKernels>(chosen.level);
  convert->run = checked.output_type == QUOIN_TYPE_QP8 ? convert_to_qp8 : convert_to_qd8;
  if (changes_width(checked)) {
    const auto kernels = select_kernels<HalvesKernels>(chosen.level);
    convert->halves_kernel = checked.input_type == QUOIN_TYPE_F16 ? kernels.widen : kernels.narrow;
    convert->run = convert_halves;
  } else if (is_8_bit(code_type(checked))) {
    convert->run = checked.flags == QUOIN_FLAG_DYNAMIC ? convert_whole_tensor : convert_as_given;
    const auto kernels = select_kernels<LinearKernels>(chosen.level);
    Step& step = convert->given_step;
    step = make_step(is_8_bit(checked.input_type) ? kernels.dequantize : kernels.quantize,
                     {checked.output_type, checked.input_type, QUOIN_TYPE_F32, QUOIN_TYPE_S32},
                     chosen.level);
    step.origins[0] = code_origin(code_type(checked), 0);
    step.range = code_range(code_type(checked), 0, -INFINITY, INFINITY);
  }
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
  if (convert.desc.output_type == QUOIN_TYPE_QP8) {
    QUOIN_REQUIRE(own.output_row_stride == 0, error, "output_row_stride must be 0 for QP8");
    shape = {1, {}};
    QUOIN_TRY(quoin_qp8_size(&convert.desc.qp8, own.rows, own.channels, shape.dims, error));
  } else {
    QUOIN_TRY(stride_bytes(own, own.output_row_stride, convert.desc.output_type,
                           "output_row_stride", convert.output_stride, error));
  }
  QUOIN_SUPPORT(
      !reports_each_row(convert.desc) || (Size(own.rows) * sizeof(quoin_quantization)).fits(),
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
  const bool qp8 = convert.desc.output_type == QUOIN_TYPE_QP8;
  const bool each_row = reports_each_row(convert.desc);
  const bool empty = convert.rows == 0 || convert.channels == 0;
  QUOIN_TRY(check_pointer(own.input, empty, type_size(convert.desc.input_type), "input", error));
  QUOIN_TRY(check_pointer(own.output, qp8 ? convert.rows == 0 : empty,
                          type_size(convert.desc.output_type), "output", error));
  if (each_row || convert.desc.flags == QUOIN_FLAG_DYNAMIC) {
    QUOIN_TRY(check_pointer(own.computed, each_row && convert.rows == 0,
                            alignof(quoin_quantization), "computed", error));
  }
  if (convert.desc.flags == QUOIN_FLAG_QUANTIZATION_AT_SETUP) {
    QUOIN_TRY(check_given(convert, own, error));
  } else {
    QUOIN_REQUIRE(own.given_count == 0, error, "given needs QUOIN_FLAG_QUANTIZATION_AT_SETUP");
  }
  convert.buffers = own;
  return finish_setup(convert, own.workspace, own.workspace_size, error);
}
