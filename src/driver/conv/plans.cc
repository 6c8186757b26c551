#include "driver/conv/plans.h"

#include <algorithm>
#include <atomic>

#include "core/status.h"

namespace quoin {
namespace {

bool input_is_finite(const ConvPlans& plans, const ConvSizes& sizes, const uint8_t* input,
                     const Threads& threads) {
  const bool nchw = sizes.input.channel != sizeof(float);
  const auto width = static_cast<size_t>(sizes.x.input_size);
  const size_t channels = nchw ? 1 : plans.layer.input_channels;
  const size_t pixels_in_run = sizes.input.pixel == channels * sizeof(float) ? width : 1;
  const size_t rows = sizes.batch * static_cast<size_t>(sizes.y.input_size) *
                      (nchw ? plans.layer.input_channels : 1);
  const size_t rows_in_item = divide_up<size_t>(16384, width * channels);
  std::atomic<bool> finite{true};
  threads.for_each(divide_up(rows, rows_in_item), [&](size_t item, size_t /*worker*/) {
    for (size_t row = item * rows_in_item; row < std::min(rows, (item + 1) * rows_in_item); ++row) {
      for (size_t x = 0; x < width; x += pixels_in_run) {
        if (!plans.list[0].move.all_finite(input + row * sizes.input.row + x * sizes.input.pixel,
                                           pixels_in_run * channels)) {
          finite.store(false, std::memory_order_relaxed);
        }
      }
    }
  });
  return finite.load(std::memory_order_relaxed);
}

// Whether Winograd's algorithm in f32 may beat this plan in bf16, at some size. It saves at most 3
// in 4 multiplies, as do steps of four, and its transforms take the gain of narrow layers.
bool winograd_may_win(const Convolution& conv) {
  constexpr size_t kNarrowest = 64;  // Timed on AMD Zen 5.
  const auto gains = [](const Axis& axis) {
    return axis.most_taps() > 1 && axis.input_step() == 1;
  };
  return conv.layer.allows_f32_winograd && conv.gemm.k_group() < 4 && !conv.is_folded() &&
         std::min(conv.group_inputs, conv.group_outputs) >= kNarrowest &&
         (gains(conv.y) || gains(conv.x));
}

}  // namespace

quoin_status make_plans(const ConvLayer& layer, const Level& level, ConvPlans& plans,
                        quoin_error* error) {
  ConvLayer planned = plans.layer = layer;
  plans.sideways = turn_sideways(planned);
  Convolution& first = plans.list[0];
  QUOIN_TRY(plan_convolution(planned, true, level, first, error));
  if (planned.planar_input != layer.planar_input && !first.is_folded()) {
    plans.sideways = {false, 1};  // It gained nothing.
    first = {};
    QUOIN_TRY(plan_convolution(layer, true, level, first, error));
  }
  plans.second_is_winograd = first.gemm.is_bf16() && winograd_may_win(first);
  plans.count = plans.second_is_winograd || (layer.is_float() && mixes_outputs(first)) ? 2 : 1;
  if (plans.count == 1) return QUOIN_OK;
  planned = first.layer;
  if (plans.second_is_winograd) {
    planned.allows_bf16 = false;
  } else {
    planned.allows_f32_winograd = false;  // Both plans must give the same bits.
  }
  return plan_convolution(planned, false, level, plans.list[1], error);
}

void finish_plan(const Level& level, size_t index, ConvPlans& plans) {
  // The time of a product in bf16 over one in f32. Timed on AMD Zen 5.
  constexpr float kBf16Cost = 0.5F;
  Convolution& conv = plans.list[index];
  conv.winograd = plan_winograd(conv, level);
  if (plans.second_is_winograd) conv.winograd.kernels.costs.direct_product *= kBf16Cost;
}

void schedule_job(const ConvPlans& plans, ConvJob& job) {
  job.threads = 1;
  job.thread_bytes = 0;
  ConvView views[kMostViews];
  const size_t count = job.sizes.batch == 0 ? 0 : make_views(plans.sideways, job.sizes, views);
  // Backwards, which leaves the usual schedule in the job.
  for (size_t plan = plans.count; plan-- > 0;) {
    job.usual_plan = plan;
    const bool is_for_winograd = plan == 1 && plans.second_is_winograd;
    for (size_t view = count; view-- > 0;) {
      schedule_convolution(plans.list[plan], views[view].sizes, job.max_threads, job.schedule);
      if (is_for_winograd && job.schedule.run_band != run_winograd) break;
      job.threads = std::max(job.threads, job.schedule.threads);
      job.thread_bytes = std::max(job.thread_bytes, job.schedule.thread_bytes);
      if (is_for_winograd) return;  // It is not folded, and so has one view.
    }
  }
}

void run_job(const ConvPlans& plans, const ConvJob& job, const ConvTensors& tensors,
             uint8_t* workspace, const Threads& threads) {
  if (job.sizes.batch == 0) return;
  const bool plain = plans.count == 2 && !plans.second_is_winograd &&
                     !input_is_finite(plans, job.sizes, tensors.input, threads);
  const Convolution& conv = plans.list[plain ? 1 : job.usual_plan];
  ConvView views[kMostViews];
  const size_t count = make_views(plans.sideways, job.sizes, views);
  for (const ConvView* view = views; view != views + count; ++view) {
    ConvSchedule other;
    const bool is_first = !plain && view == views;
    if (!is_first) schedule_convolution(conv, view->sizes, job.max_threads, other);
    for (size_t image = 0; image < view->repeats; ++image) {
      run_convolution(conv, view->sizes, is_first ? job.schedule : other,
                      {tensors.input + image * job.sizes.input.image + view->input_offset,
                       tensors.output + image * job.sizes.output.image + view->output_offset,
                       tensors.post_chain},
                      workspace, threads);
    }
  }
}

}  // namespace quoin
