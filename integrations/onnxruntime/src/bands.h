// Runs a chain of layers a band of rows at a time. The early layers of phone networks do little
// work on tensors that are far larger than L2, so they wait for memory unless each band is consumed
// while it is still in cache.
#ifndef QUOIN_ORT_BANDS_H
#define QUOIN_ORT_BANDS_H

#include "layer_step.h"
#include "window.h"

namespace quoin_ort {

// A layer over pictures, which can compute some of its rows by themselves.
class BandedStep : public LayerStep {
 public:
  using LayerStep::LayerStep;

  // Joins the steps that would gain, once layouts are settled. The last of a chain plans it all.
  static void form_chains(const Graph& graph, Steps& steps);

  void plan(Planner& planner) const final;
  Strides strides_of_input(size_t input) const final;

 protected:
  // The weights' size, or nothing if thin bands would slow the layer.
  virtual std::optional<size_t> bytes_to_keep_in_cache() const = 0;
  virtual const Window& vertical_window() const = 0;
  // `input` may be part of a picture, whose padding `vertical` then is.
  virtual void plan_rows(Planner& planner, const Tensor& input, Padding vertical,
                         const Destination& destination) const = 0;

 private:
  struct Rows {
    int64_t first = 0;
    int64_t end = 0;
    int64_t count() const { return end - first; }
  };
  class Lane;

  bool can_follow(const BandedStep& previous) const;
  bool can_run_in_bands(const Planner& planner) const;
  int64_t rows_in_a_band(const Planner& planner) const;

  std::vector<const BandedStep*> chain_;  // In the last step of a chain: all of them, in order.
  bool deferred_ = false;                 // In the others.
  size_t own_inputs_ = SIZE_MAX;          // The rest are listed to keep them alive for the chain.
};

}  // namespace quoin_ort
#endif
