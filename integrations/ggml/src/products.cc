#include <algorithm>
#include <atomic>
#include <cstring>

#include "operations.h"

namespace quoin_ggml {
namespace {

uint8_t* row_of(const ggml_tensor* tensor, size_t i1, size_t i2, size_t i3 = 0) {
  return static_cast<uint8_t*>(tensor->data) + i1 * tensor->nb[1] + i2 * tensor->nb[2] +
         i3 * tensor->nb[3];
}

// Matmuls that run in one call, and share a workspace.
class Batch {
 public:
  explicit Batch(size_t threads) : threads_(threads) {}

  void add(Operator op, quoin_matmul_sizes sizes, const void* input, void* output) {
    sizes.max_threads = threads_;
    quoin_plan plan;
    call(quoin_matmul_reshape, op.get(), &sizes, &plan);
    workspace_size_ = std::max(workspace_size_, plan.workspace_size);
    members_.push_back({std::move(op), input, output});
  }

  void run(Scratch& workspace, const quoin_executor* executor) {
    quoin_matmul_buffers buffers = QUOIN_MATMUL_BUFFERS_INIT;
    buffers.workspace = workspace.reserve(workspace_size_);
    buffers.workspace_size = workspace_size_;
    std::vector<quoin_operator*> ops;
    ops.reserve(members_.size());
    for (const Member& member : members_) {
      buffers.input = member.input;
      buffers.output = member.output;
      call(quoin_matmul_setup, member.op.get(), &buffers);
      ops.push_back(member.op.get());
    }
    call(quoin_matmul_run_together, ops.data(), ops.size(), executor);
  }

 private:
  struct Member {
    Operator op;
    const void* input;
    void* output;
  };
  size_t threads_;
  size_t workspace_size_ = 0;
  std::vector<Member> members_;
};

quoin_matmul_sizes dense_rows(size_t rows, size_t k) {
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = {2, {rows, k}};
  return sizes;
}

// Each matrix of weights serves a block of the input's neighbouring matrices.
void add_product(const Product& product, Batch& batch) {
  const ggml_tensor* out = product.node;
  const ggml_tensor* w = out->src[0];
  const ggml_tensor* x = out->src[1];
  const size_t inner = length(x, 2) / length(w, 2);
  const size_t outer = length(x, 3) / length(w, 3);
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = {4, {outer, inner, length(x, 1), length(x, 0)}};
  sizes.input_row_stride = x->ne[1] == 1 ? 0 : x->nb[1] / sizeof(float);
  for (const int axis : {2, 3}) {
    sizes.input_batch_strides[3 - axis] = x->nb[axis] / sizeof(float);
    sizes.output_batch_strides[3 - axis] = out->nb[axis] / sizeof(float);
  }
  for (size_t matrix = 0; matrix < length(w, 2) * length(w, 3); ++matrix) {
    const size_t i2 = matrix % length(w, 2) * inner;
    const size_t i3 = matrix / length(w, 2) * outer;
    batch.add(product.weights->matmul(matrix), sizes, row_of(x, 0, i2, i3), row_of(out, 0, i2, i3));
  }
}

// One row's visit to one expert.
struct Visit {
  size_t expert;
  const uint8_t* input;
  uint8_t* output;
};

std::vector<Visit> visits_by_expert(const ggml_tensor* node) {
  const ggml_tensor* x = node->src[1];
  const ggml_tensor* ids = node->src[2];
  std::vector<Visit> visits;
  visits.reserve(length(ids, 0) * length(ids, 1));
  for (size_t token = 0; token < length(ids, 1); ++token) {
    for (size_t slot = 0; slot < length(ids, 0); ++slot) {
      uint32_t expert = 0;
      std::memcpy(&expert, row_of(ids, token, 0) + slot * ids->nb[0], sizeof expert);
      if (expert >= length(node->src[0], 2)) throw std::runtime_error("there is no such expert");
      visits.push_back({expert, row_of(x, slot % length(x, 1), token), row_of(node, slot, token)});
    }
  }
  std::stable_sort(visits.begin(), visits.end(),
                   [](const Visit& a, const Visit& b) { return a.expert < b.expert; });
  return visits;
}

// Some of one expert's rows, for one thread.
struct Share {
  const Visit* first;
  size_t count;
};

// The longest come first, so that the threads finish together.
std::vector<Share> share_out(const std::vector<Visit>& visits, size_t threads) {
  const size_t most = std::clamp<size_t>(visits.size() / (2 * threads) / 12 * 12, 12, 192);
  std::vector<Share> shares;
  for (const Visit& visit : visits) {
    if (shares.empty() || shares.back().first->expert != visit.expert ||
        shares.back().count == most) {
      shares.push_back({&visit, 0});
    }
    ++shares.back().count;
  }
  std::stable_sort(shares.begin(), shares.end(),
                   [](Share a, Share b) { return a.count > b.count; });
  return shares;
}

// An expert's rows lie at no fixed stride, so they pass through `rows`.
void run_share(const Product& product, Share share, Scratch& rows, Scratch& workspace) {
  const size_t k = length(product.node->src[0], 0);
  const size_t n = length(product.node, 0);
  auto* inputs = static_cast<float*>(rows.reserve(share.count * (k + n) * sizeof(float)));
  float* outputs = inputs + share.count * k;
  for (size_t i = 0; i < share.count; ++i) {
    std::memcpy(inputs + i * k, share.first[i].input, k * sizeof(float));
  }
  Batch batch(1);
  batch.add(product.weights->matmul(share.first->expert), dense_rows(share.count, k), inputs,
            outputs);
  batch.run(workspace, nullptr);
  for (size_t i = 0; i < share.count; ++i) {
    std::memcpy(share.first[i].output, outputs + i * n, n * sizeof(float));
  }
}

}  // namespace

bool takes_product(const ggml_tensor* node) {
  return Weights::size_for(node->src[0]) != 0 && has_plain_rows(node->src[1], GGML_TYPE_F32) &&
         node->type == GGML_TYPE_F32 && ggml_is_contiguous(node);
}

void run_products(const std::vector<Product>& products, Threads& threads) {
  Batch batch(threads.count());
  for (const Product& product : products) add_product(product, batch);
  batch.run(threads.workspace, threads.executor());
}

void run_experts(const Product& product, Threads& threads) {
  const std::vector<Visit> visits = visits_by_expert(product.node);
  // For one token, all threads share each expert. Otherwise each takes whole experts.
  if (product.node->ne[2] == 1) {
    Batch batch(threads.count());
    for (const Visit& visit : visits) {
      batch.add(product.weights->matmul(visit.expert),
                dense_rows(1, length(product.node->src[0], 0)), visit.input, visit.output);
    }
    return batch.run(threads.workspace, threads.executor());
  }
  const std::vector<Share> shares = share_out(visits, threads.count());
  std::atomic<size_t> next = 0;
  threads.on_each([&](size_t /*worker*/) {
    Scratch rows;
    Scratch workspace;
    for (size_t i = next++; i < shares.size(); i = next++)
      run_share(product, shares[i], rows, workspace);
  });
}

}  // namespace quoin_ggml
