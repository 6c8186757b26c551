// The loader of packed weights. It gets a real blob with forged fields, changed bytes and a changed
// length. Whatever it accepts must run, and convert to another level, inside the blob's bounds.
#include <quoin/matmul.h>

#include <algorithm>

#include "fuzz/input.h"
#include "support/blob_header.h"

namespace quoin_fuzz {
namespace {

using quoin_cases::Case;
using quoin_cases::kF32;
using quoin_test::forge_field;
using quoin_test::kHeaderBytes;

// Empty on failure.
std::vector<uint8_t> pack(Input& in, const quoin_matmul_desc& desc) {
  const quoin_context context = in.context();
  size_t size = 0;
  if (quoin_matmul_packed_size(&context, &desc, &size, nullptr) != QUOIN_OK || size > 1 << 20) {
    return {};
  }
  std::vector<uint8_t> blob(size);
  const bool packed = succeeds(
      [&](quoin_error* e) { return quoin_matmul_pack(&context, &desc, blob.data(), size, e); });
  return packed ? blob : std::vector<uint8_t>();
}

void damage(Input& in, std::vector<uint8_t>& blob) {
  for (uint32_t edits = in.byte() % 6; edits > 0; --edits) {
    const size_t position = in.byte() << 8 | in.byte();
    const uint32_t kind = in.byte() % 4;
    if (kind == 0) {
      blob[position % blob.size()] = in.byte();
    } else if (kind == 1) {
      blob.resize(kHeaderBytes + position / 64 * 64);
      forge_field(blob.data(), quoin_test::kSizeOffset, blob.size());
    } else {
      forge_field(blob.data(), position % 15 * 4, static_cast<uint32_t>(in.size(0, 239)));
    }
  }
  if (in.rarely()) blob.resize(in.size(0, 239) % blob.size());
}

void multiply(Input& in, const Case& any_matmul, quoin_matmul_desc desc) {
  const auto input_type = in.pick<quoin_type>({kF32, QUOIN_TYPE_S8, QUOIN_TYPE_QD8});
  desc.input_type = desc.weight_type == kF32 ? kF32 : input_type;
  desc.output_type = kF32;
  desc.flags = in.rarely() ? 0 : QUOIN_FLAG_SKIP_CHECKSUM;  // Or damage would reach no kernel.
  quoin_matmul_sizes sizes = QUOIN_MATMUL_SIZES_INIT;
  sizes.input_shape = {2, {in.size(1, 9), desc.k}};
  Instance matmul(any_matmul, kLimits);
  std::memcpy(matmul.desc(), &desc, sizeof desc);
  std::memcpy(matmul.sizes(), &sizes, sizeof sizes);
  const quoin_context context = in.context();
  quoin_operator* op = nullptr;
  quoin_plan plan;
  if (succeeds([&](quoin_error* e) { return quoin_matmul_create(&context, &desc, &op, e); }) &&
      quoin_matmul_reshape(op, &sizes, &plan, nullptr) == QUOIN_OK &&
      plan.workspace_size <= kMostAllocated && matmul.make_tensors(plan)) {
    matmul.make_workspace(plan.workspace_size);
    if (matmul.api().setup(op, matmul.buffers(), nullptr) == QUOIN_OK) {
      require(quoin_run(op, nullptr, nullptr) == QUOIN_OK, "run works after a good setup");
    }
  }
  quoin_delete(op);
}

std::vector<Case> matmul_cases() {
  std::vector<Case> cases;
  for (const quoin_cases::Row* row : quoin_cases::rows(quoin_cases::Use::kTest)) {
    if (row->operator_name == "matmul") cases.push_back(row->subject);
  }
  return cases;
}

void fuzz(Input& in) {
  static const std::vector<Case> cases = matmul_cases();
  const Case& start = cases[in.byte() % cases.size()];
  Instance source(start, kLimits);
  in.mutate(source, start.api->desc.offset, start.api->desc.size);
  in.choose_values(source);
  if (!source.make_constants()) return;
  std::vector<uint8_t> bytes = pack(in, *reinterpret_cast<quoin_matmul_desc*>(source.desc()));
  if (bytes.empty()) return;
  // Converting always verifies a checksum, so most blobs lose theirs.
  if (!in.rarely()) {
    forge_field(bytes.data(), 44, bytes[44] & ~4U);
    forge_field(bytes.data(), 56, 0);
    forge_field(bytes.data(), quoin_test::kVersionOffset, 1 + in.byte() % 3);
  }
  damage(in, bytes);

  // The block ends where the blob does, so that ASan sees any read past it.
  const size_t offset = in.pick<size_t>({0, 0, 1, 4});
  const quoin_cases::Block block(offset + bytes.size());
  uint8_t* blob = block.data() + offset;
  std::copy(bytes.begin(), bytes.end(), blob);
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  if (succeeds([&](quoin_error* e) {
        return quoin_matmul_describe_packed(blob, bytes.size(), &desc, e);
      })) {
    multiply(in, start, desc);
    pack(in, desc);
  }
}

}  // namespace
}  // namespace quoin_fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  quoin_fuzz::Input input(data, size);
  quoin_fuzz::fuzz(input);
  return 0;
}
