#include <quoin/add.h>

#include <algorithm>
#include <cfloat>
#include <cstring>

#include "core/operator.h"
#include "operators/elementwise/scaling.h"
#include "operators/elementwise/spans.h"

namespace quoin {
namespace {

// Neighbouring axes that broadcast alike are merged into one. Strides are in bytes.
struct Axis {
  size_t size;
  size_t a_stride;
  size_t b_stride;
};

struct Add : quoin_operator {
  AddKernel by_b_kind[2];
  AddParameters parameters[2];  // As given, and with the addends swapped.
  size_t element_size;
  // The kernels broadcast only `b` along a row, so the axes and pointers may have a and b swapped.
  bool swapped;
  Axis axes[QUOIN_MAX_RANK];  // Innermost first.
  size_t count;
  size_t a_count;
  size_t b_count;
  const uint8_t* a;
  const uint8_t* b;
  uint8_t* output;
};

void add_rows(const Add& op, const AddArgs& args) {
  op.by_b_kind[op.axes[0].b_stride == 0 ? 1 : 0](args, op.parameters[op.swapped ? 1 : 0]);
}

// When one short row is added to many, as a bias is, repeats it so that the kernel sees long rows.
void add_joined_rows(const Add& op, AddArgs args) {
  constexpr size_t kTileBytes = 4096;
  const size_t row_bytes = args.columns * op.element_size;
  const bool repeats = op.axes[0].b_stride != 0 && (args.a_stride == 0 || args.b_stride == 0);
  if (!repeats || row_bytes > kTileBytes / 8 || args.rows < 16) return add_rows(op, args);

  size_t joined = std::min(kTileBytes / row_bytes, args.rows / 2);
  // Whole vectors leave no tails.
  const size_t whole = kAlignment >> __builtin_ctzll(row_bytes | kAlignment);
  if (joined >= whole) joined -= joined % whole;
  alignas(kAlignment) uint8_t tile[kTileBytes];
  const uint8_t*& repeated = args.a_stride == 0 ? args.a : args.b;
  memcpy(tile, repeated, row_bytes);
  for (size_t filled = row_bytes; filled < joined * row_bytes; filled *= 2) {
    memcpy(tile + filled, tile, std::min(filled, joined * row_bytes - filled));
  }
  repeated = tile;
  const size_t rest = args.rows % joined;
  const size_t done = args.rows - rest;
  add_rows(op, {args.a, args.b, args.output, joined * args.a_stride, joined * args.b_stride,
                done / joined, joined * args.columns});
  if (rest == 0) return;
  add_rows(op, {args.a + done * args.a_stride, args.b + done * args.b_stride,
                args.output + done * row_bytes, 0, 0, 1, rest * args.columns});
}

void add_span(const Add& op, size_t begin, size_t end) {
  const Axis& columns = op.axes[0];
  const Axis& rows = op.axes[1];
  while (begin < end) {
    AddArgs args = {op.a, op.b, op.output + begin * op.element_size, rows.a_stride, rows.b_stride,
                    1,    0};
    size_t position[QUOIN_MAX_RANK] = {};
    for (size_t axis = 0, rest = begin; rest != 0; rest /= op.axes[axis++].size) {
      position[axis] = rest % op.axes[axis].size;
      args.a += position[axis] * op.axes[axis].a_stride;
      args.b += position[axis] * op.axes[axis].b_stride;
    }
    args.columns = std::min(columns.size - position[0], end - begin);
    if (args.columns == columns.size) {
      args.rows = std::min(rows.size - position[1], (end - begin) / columns.size);
    }
    add_joined_rows(op, args);
    begin += args.rows * args.columns;
  }
}

void run(const quoin_operator& base, const Threads& threads) {
  const auto& op = static_cast<const Add&>(base);
  for_each_span(threads, op.count, kAlignment,
                [&](size_t begin, size_t end) { add_span(op, begin, end); });
}

constexpr OperatorType kAdd = {"add", run};

// A difference of two codes times the multiplier must be finite, or the sum could be NaN.
quoin_status check_addend(quoin_quantization addend, const quoin_add_desc& desc, const char* name,
                          quoin_error* error) {
  QUOIN_TRY(check_quantization(addend, desc.type, name, error));
  QUOIN_SUPPORT(addend.scale / desc.output_quantization.scale * 255 <= FLT_MAX, error,
                "%s.scale over the output's scale overflows f32", name);
  return QUOIN_OK;
}

quoin_status read_desc(const quoin_context* given_context, const quoin_add_desc* given,
                       Context& context, quoin_add_desc& desc, quoin_error* error) {
  QUOIN_TRY(read_context(given_context, context, error));
  desc = QUOIN_ADD_DESC_INIT;
  QUOIN_TRY(read_struct(given, desc, QUOIN_THROUGH(quoin_add_desc, type), "desc", error));
  QUOIN_TRY(check_type(desc.type, {QUOIN_TYPE_F32, QUOIN_TYPE_S32, QUOIN_TYPE_S8, QUOIN_TYPE_U8},
                       "type", error));
  QUOIN_TRY(check_flags(desc.flags, 0, error));
  QUOIN_TRY(check_clamp(desc.output_min, desc.output_max, desc.type, error));
  if (!is_8_bit(desc.type)) return QUOIN_OK;
  QUOIN_TRY(check_quantization(desc.output_quantization, desc.type, "output_quantization", error));
  QUOIN_TRY(check_addend(desc.a_quantization, desc, "a_quantization", error));
  return check_addend(desc.b_quantization, desc, "b_quantization", error);
}

AddParameters make_parameters(const quoin_add_desc& desc, quoin_quantization a,
                              quoin_quantization b) {
  AddParameters made{};
  made.min = desc.output_min;
  made.max = desc.output_max;
  if (!is_8_bit(desc.type)) return made;
  const quoin_quantization output = desc.output_quantization;
  made.a_multiplier = a.scale / output.scale;
  made.b_multiplier = b.scale / output.scale;
  made.a_origin = code_origin(desc.type, a.zero_point);
  made.b_origin = code_origin(desc.type, b.zero_point);
  made.range = code_range(desc.type, output.zero_point, desc.output_min, desc.output_max);
  made.may_leave_int32 = made.a_multiplier + made.b_multiplier >= 0x1p23F;
  return made;
}

size_t size_from_end(const quoin_shape& shape, size_t back) {
  return back < shape.rank ? shape.dims[shape.rank - 1 - back] : 1;
}

quoin_status broadcast(const quoin_shape& a, const quoin_shape& b, quoin_shape& output,
                       quoin_error* error) {
  output = {std::max(a.rank, b.rank), {}};
  for (size_t back = 0; back < output.rank; ++back) {
    const size_t a_size = size_from_end(a, back);
    const size_t b_size = size_from_end(b, back);
    const size_t axis = output.rank - 1 - back;
    QUOIN_REQUIRE(a_size == b_size || a_size == 1 || b_size == 1, error,
                  "a_shape and b_shape do not broadcast: %zu and %zu on output axis %zu", a_size,
                  b_size, axis);
    output.dims[axis] = a_size == 1 ? b_size : a_size;
  }
  return QUOIN_OK;
}

void plan_axes(Add& op, const quoin_shape& a, const quoin_shape& b) {
  std::fill_n(op.axes, QUOIN_MAX_RANK, Axis{1, op.element_size, op.element_size});
  size_t used = 0;
  size_t a_bytes = op.element_size;
  size_t b_bytes = op.element_size;
  for (size_t back = 0; back < QUOIN_MAX_RANK && op.count != 0; ++back) {
    const size_t a_size = size_from_end(a, back);
    const size_t b_size = size_from_end(b, back);
    const Axis axis = {std::max(a_size, b_size), a_size == 1 ? 0 : a_bytes,
                       b_size == 1 ? 0 : b_bytes};
    if (axis.size == 1) continue;
    if (used != 0 && (op.axes[used - 1].a_stride == 0) == (a_size == 1) &&
        (op.axes[used - 1].b_stride == 0) == (b_size == 1)) {
      op.axes[used - 1].size *= axis.size;
    } else {
      op.axes[used++] = axis;
    }
    a_bytes *= a_size;
    b_bytes *= b_size;
  }
  op.swapped = op.axes[0].a_stride == 0;
  if (!op.swapped) return;
  for (Axis& axis : op.axes) std::swap(axis.a_stride, axis.b_stride);
}

quoin_status check_addend_pointer(const Add& op, const void* addend, size_t count,
                                  const void* output, const char* name, quoin_error* error) {
  QUOIN_TRY(check_pointer(addend, count == 0, op.element_size, name, error));
  QUOIN_REQUIRE(addend != output || count == op.count || op.count == 0, error,
                "output is %s, which is broadcast", name);
  return QUOIN_OK;
}

}  // namespace
}  // namespace quoin

using namespace quoin;  // NOLINT(google-build-using-namespace)

quoin_status quoin_add_check(const quoin_context* context, const quoin_add_desc* desc,
                             quoin_error* error) {
  Context chosen;
  quoin_add_desc checked;
  return read_desc(context, desc, chosen, checked, error);
}

quoin_status quoin_add_create(const quoin_context* context, const quoin_add_desc* desc,
                              quoin_operator** op, quoin_error* error) {
  QUOIN_TRY(begin_create(op, error));
  Context chosen;
  quoin_add_desc checked;
  QUOIN_TRY(read_desc(context, desc, chosen, checked, error));
  NewOperator<Add> add;
  QUOIN_TRY(add.allocate(kAdd, chosen, error));
  const auto kernels = select_kernels<AddKernels>(chosen.level);
  const AddKernel* pair = checked.type == QUOIN_TYPE_F32 ? kernels.f32 : kernels.s32;
  std::copy_n(is_8_bit(checked.type) ? kernels.codes : pair, 2, add->by_b_kind);
  add->parameters[0] = make_parameters(checked, checked.a_quantization, checked.b_quantization);
  add->parameters[1] = make_parameters(checked, checked.b_quantization, checked.a_quantization);
  add->element_size = type_size(checked.type);
  name_kernels(*add, chosen.level, "add %s", type_name(checked.type));
  return add.release(op);
}

quoin_status quoin_add_reshape(quoin_operator* op, const quoin_add_sizes* sizes, quoin_plan* plan,
                               quoin_error* error) {
  QUOIN_TRY(begin_reshape(op, kAdd, error));
  auto& add = static_cast<Add&>(*op);
  quoin_add_sizes own = QUOIN_ADD_SIZES_INIT;
  QUOIN_TRY(read_struct(sizes, own, QUOIN_THROUGH(quoin_add_sizes, b_shape), "sizes", error));
  QUOIN_TRY(check_max_threads(own.max_threads, error));
  QUOIN_TRY(check_rank(own.a_shape, "a_shape", error));
  QUOIN_TRY(check_rank(own.b_shape, "b_shape", error));
  quoin_shape shape;
  QUOIN_TRY(broadcast(own.a_shape, own.b_shape, shape, error));
  const Size count = element_count(shape);
  QUOIN_SUPPORT((count * add.element_size).fits(), error,
                "a_shape and b_shape overflow the address space");
  add.count = count.value();
  add.a_count = element_count(own.a_shape).value();
  add.b_count = element_count(own.b_shape).value();
  plan_axes(add, own.a_shape, own.b_shape);
  const size_t threads = useful_threads(own.max_threads, static_cast<double>(add.count) / 3);
  return finish_reshape(add, shape, threads, 0, plan, error);
}

quoin_status quoin_add_setup(quoin_operator* op, const quoin_add_buffers* buffers,
                             quoin_error* error) {
  QUOIN_TRY(begin_setup(op, kAdd, error));
  auto& add = static_cast<Add&>(*op);
  quoin_add_buffers own = QUOIN_ADD_BUFFERS_INIT;
  QUOIN_TRY(read_struct(buffers, own, QUOIN_THROUGH(quoin_add_buffers, output), "buffers", error));
  QUOIN_TRY(check_pointer(own.output, add.count == 0, add.element_size, "output", error));
  QUOIN_TRY(check_addend_pointer(add, own.a, add.a_count, own.output, "a", error));
  QUOIN_TRY(check_addend_pointer(add, own.b, add.b_count, own.output, "b", error));
  add.a = static_cast<const uint8_t*>(add.swapped ? own.b : own.a);
  add.b = static_cast<const uint8_t*>(add.swapped ? own.a : own.b);
  add.output = static_cast<uint8_t*>(own.output);
  return finish_setup(add, own.workspace, own.workspace_size, error);
}
