// The loader of packed weights. It gets a real blob with forged fields, changed bytes and a changed
// length. Whatever it accepts must run, and convert to another level, inside the blob's bounds.
#include <memory>

#include "fuzz/linear.h"
#include "support/blob_header.h"

namespace quoin_fuzz {
namespace {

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
      forge_field(blob.data(), position % 15 * 4, in.size32(0, 239));
    }
  }
  if (in.rarely()) blob.resize(in.size(0, 239) % blob.size());
}

void multiply(Input& in, quoin_matmul_desc desc) {
  Matmul matmul;
  desc.input_type = desc.weight_type == kF32 ? kF32 : in.choice({kF32, kS8, QUOIN_TYPE_QD8});
  desc.output_type = kF32;
  matmul.desc = desc;
  matmul.sizes.input_shape = {2, {in.size(1, 9), desc.k}};
  const quoin_context context = in.context();
  quoin_operator* op = nullptr;
  quoin_plan plan;
  if (succeeds([&](quoin_error* e) { return quoin_matmul_create(&context, &desc, &op, e); }) &&
      quoin_matmul_reshape(op, &matmul.sizes, &plan, nullptr) == QUOIN_OK) {
    matmul.draw_buffers(in, plan);
    std::vector<uint8_t> workspace(in.too_large ? 0 : plan.workspace_size);
    matmul.buffers.workspace = workspace.data();
    matmul.buffers.workspace_size = workspace.size();
    if (!in.too_large && quoin_matmul_setup(op, &matmul.buffers, nullptr) == QUOIN_OK) {
      require(quoin_run(op, nullptr, nullptr) == QUOIN_OK, "run works after a good setup");
    }
  }
  quoin_delete(op);
}

void fuzz(Input& in) {
  Matmul source;
  source.draw_weight_desc(in);
  size_t size = 0;
  if (quoin_matmul_packed_size(nullptr, &source.desc, &size, nullptr) != QUOIN_OK) return;
  source.draw_constants(in);
  std::vector<uint8_t> bytes = in.too_large ? std::vector<uint8_t>() : pack(in, source.desc);
  if (bytes.empty()) return;
  damage(in, bytes);

  // The block ends where the blob does, so that ASan sees any read past it.
  const size_t offset = in.pick<size_t>({0, 0, 1, 4});
  void* block = nullptr;
  if (posix_memalign(&block, QUOIN_PACKED_ALIGNMENT, offset + bytes.size()) != 0) return;
  const std::unique_ptr<void, decltype(&std::free)> owner(block, std::free);
  uint8_t* blob = static_cast<uint8_t*>(block) + offset;
  std::copy(bytes.begin(), bytes.end(), blob);
  quoin_matmul_desc desc = QUOIN_MATMUL_DESC_INIT;
  if (succeeds([&](quoin_error* e) {
        return quoin_matmul_describe_packed(blob, bytes.size(), &desc, e);
      })) {
    multiply(in, desc);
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
