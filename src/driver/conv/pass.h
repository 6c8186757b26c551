// Runs a band as plain GEMMs: one for each pass and group.
#pragma once

#include "driver/conv/band.h"

namespace quoin {

// Sets the first part of `schedule` for that. `fits` says whether the kernels would stay within the
// caller's pixels.
void use_passes(const Convolution& conv, const ConvSizes& sizes, bool fits, ConvSchedule& schedule);

// Computes some of the band's cells in a pass, for each of its images and groups.
void run_pass(const Band& band, const Pass& pass, const Rectangle& cells, const BandInput& input);

// The cells that have an output in the band during a pass. Either range may be empty or reversed.
Rectangle cells_in_pass(const Band& band, const Pass& pass);

// Where those cells' outputs go, addressed by cell, for an unfolded convolution.
OutputImage output_by_cell(const Band& band, const Pass& pass, const Rectangle& cells);

// Where a pass writes one group's columns of the band's slice, by cell. If they are folded, that
// may be the workspace, from where finish_group moves them.
OutputImage group_output(const Band& band, const Pass& pass, const Rectangle& cells, size_t group);
void finish_group(const Band& band, const Pass& pass, const Rectangle& cells, size_t group);

}  // namespace quoin
