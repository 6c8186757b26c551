// Packs a constant once for all the layers that read it.
#pragma once

#include <quoin/matmul.h>

#include <map>
#include <mutex>

#include "graph/plan/step.h"

namespace quoin::graph {

// Safe to call from several threads. It holds no weights itself: they go with their last layer.
class WeightCache {
 public:
  // The cache in which to pack `weights`, or null if one layer alone reads them.
  static WeightCache* for_weights(const Value& weights, const Settings& settings);

  // Makes `desc` name a blob in place of `weights`. The operator needs the result for its life.
  Block pack(const Value& weights, const quoin_context& context, quoin_matmul_desc& desc);

  template <class Desc>
  using Create = std::function<const quoin_operator*(const Desc&)>;

  // Calls `create`, which returns its operator, with `desc.same_weights` set if an earlier
  // layer has packed `weights` in the same way. Later ones can share while the result lives.
  std::shared_ptr<quoin_operator> share(const Value& weights, bool transposed,
                                        const quoin_conv2d_desc& desc,
                                        const Create<quoin_conv2d_desc>& create);
  // For weights that are rounded to bf16, which no blob holds.
  std::shared_ptr<quoin_operator> share(const Value& weights, const quoin_matmul_desc& desc,
                                        const Create<quoin_matmul_desc>& create);

 private:
  struct Entry {
    std::weak_ptr<char> blob;
    size_t size = 0;
    std::weak_ptr<quoin_operator> first;
  };

  template <class Desc>
  std::shared_ptr<quoin_operator> share(const std::string& key, Desc desc,
                                        const Create<Desc>& create);

  std::mutex mutex_;
  std::map<std::string, Entry> entries_;
};

}  // namespace quoin::graph
