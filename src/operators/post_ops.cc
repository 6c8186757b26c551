#include "operators/post_ops.h"

#include <algorithm>
#include <cstring>

#include "operators/elementwise/typed_step.h"
#include "operators/strides.h"

namespace quoin {
namespace {

quoin_status read_link(const quoin_post_op& given, size_t index, const PostChain& chain,
                       PostChain::Link& link, quoin_error* error) {
  QUOIN_REQUIRE(given.op != nullptr, error, "post_ops[%zu].op is NULL", index);
  // By name, so that a convolution links none of their kernels.
  const char* kind = given.op->type->name;
  QUOIN_REQUIRE(strcmp(kind, "binary") == 0 || strcmp(kind, "function") == 0, error,
                "post_ops[%zu].op is a %s operator, not binary or function", index, kind);
  const auto& op = static_cast<const TypedStepOperator&>(*given.op);
  link = {op.step, {given.a, op.step.operands == 3 ? given.b : given.a}, op.types[0]};
  QUOIN_REQUIRE(link.sources[0] != QUOIN_POST_TENSOR || link.sources[1] != QUOIN_POST_TENSOR, error,
                "post_ops[%zu] needs an operand that is not QUOIN_POST_TENSOR", index);
  for (size_t k = 1; k < op.step.operands; ++k) {
    const quoin_post_source source = link.sources[k - 1];
    const char field = k == 1 ? 'a' : 'b';
    QUOIN_REQUIRE(source <= QUOIN_POST_TENSOR, error,
                  "post_ops[%zu].%c is %u, which is not a quoin_post_source", index, field, source);
    if (source == QUOIN_POST_TENSOR) continue;
    const bool first = source == QUOIN_POST_FIRST || index == 0;
    const quoin_type type = first ? chain.first_type : chain.links[index - 1].output_type;
    QUOIN_REQUIRE(type == op.types[k], error, "post_ops[%zu].%c is %s, but its operator takes %s",
                  index, field, type_name(type), type_name(op.types[k]));
  }
  return QUOIN_OK;
}

// Checks a link's second tensor, and gives its strides by the output's axes.
quoin_status read_tensor(const quoin_post_tensor& tensor, size_t index, size_t element_size,
                         const quoin_shape& shape, Strides& strides, quoin_error* error) {
  char name[] = "post_tensors[0].";
  name[sizeof name - 4] = static_cast<char>('0' + index);
  QUOIN_TRY(read_strides(tensor.shape, tensor.strides, element_size, false, name, strides, error));
  quoin_shape both;
  QUOIN_REQUIRE(broadcast(tensor.shape, shape, both) && both.rank == shape.rank &&
                    std::equal(shape.dims, shape.dims + shape.rank, both.dims),
                error, "%sshape does not broadcast onto the output's", name);
  strides = broadcast_strides(strides, tensor.shape.rank, shape.rank);
  name[sizeof name - 2] = '\0';
  return check_pointer(tensor.data, element_count(shape).value() == 0, element_size, name, error);
}

void merge_axes(PostChain& chain, const quoin_shape& shape, const Strides* strides) {
  std::fill_n(chain.axes, QUOIN_MAX_RANK, PostChain::Axis{1, {}});
  for (size_t from = shape.rank, rank = 0; from-- > 0;) {
    PostChain::Axis axis = {shape.dims[from], {}};
    for (size_t i = 0; i <= chain.count; ++i) axis.strides[i] = strides[i].bytes[from];
    if (from + 1 == shape.rank) {
      chain.axes[0] = axis;
    } else {
      rank = append_axis(chain.axes + 1, rank, axis);
    }
  }
}

}  // namespace

quoin_status read_post_ops(const quoin_post_op* post_ops, size_t count, quoin_type first_type,
                           PostLinks& links, PostChain& chain, quoin_error* error) {
  QUOIN_SUPPORT(count <= QUOIN_MAX_POST_OPS, error, "post_op_count is %zu; the limit is %d", count,
                QUOIN_MAX_POST_OPS);
  QUOIN_TRY(check_pointer(post_ops, count == 0, alignof(quoin_post_op), "post_ops", error));
  chain.links = links;
  chain.first_type = first_type;
  chain.first_size = type_size(first_type);
  chain.reads_output = false;
  for (size_t i = 0; i < count; ++i) QUOIN_TRY(read_link(post_ops[i], i, chain, links[i], error));
  chain.listed = count;
  limit_post_ops(chain, count);
  return QUOIN_OK;
}

void keep_links(PostChain& chain, uint8_t* memory) {
  memcpy(memory, chain.links, link_bytes(chain));
  chain.links = at<PostChain::Link>(memory, 0);
}

void limit_post_ops(PostChain& chain, size_t most) {
  chain.count = std::min(chain.listed, most);
  chain.output_type =
      chain.count == 0 ? chain.first_type : chain.links[chain.count - 1].output_type;
}

quoin_status bind_post_tensors(PostChain& chain, const quoin_post_tensor* tensors,
                               const quoin_shape& shape, const size_t* output_strides, void* output,
                               quoin_error* error) {
  chain.reads_output = false;
  if (chain.count == 0) return QUOIN_OK;
  Strides strides[QUOIN_MAX_POST_OPS + 1] = {};
  const Strides& own = strides[chain.count];
  const size_t output_size = type_size(chain.output_type);
  QUOIN_TRY(read_strides(shape, output_strides, output_size, false, "output_", strides[chain.count],
                         error));
  chain.tensors[chain.count] = static_cast<const uint8_t*>(output);
  for (size_t i = 0; i < chain.count; ++i) {
    const PostChain::Link& link = chain.links[i];
    const bool is_a = link.sources[0] == QUOIN_POST_TENSOR;
    if (!is_a && link.sources[1] != QUOIN_POST_TENSOR) continue;
    QUOIN_TRY(check_pointer(tensors, false, alignof(quoin_post_tensor), "post_tensors", error));
    const size_t size = link.step.sizes[is_a ? 1 : 2];
    QUOIN_TRY(read_tensor(tensors[i], i, size, shape, strides[i], error));
    chain.tensors[i] = static_cast<const uint8_t*>(tensors[i].data);
    if (tensors[i].data != output || element_count(shape).value() == 0) continue;
    QUOIN_REQUIRE(
        size == output_size && std::equal(own.bytes, own.bytes + shape.rank, strides[i].bytes),
        error, "output is post_tensors[%zu], which is broadcast or laid out otherwise", i);
    chain.reads_output = true;
  }
  merge_axes(chain, shape, strides);
  return QUOIN_OK;
}

}  // namespace quoin
