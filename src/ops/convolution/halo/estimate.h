#pragma once

#include "ops/convolution/halo/fprop.h"
#include "ops/convolution/halo/wgrad.h"

namespace dnnshim::convolution::halo {

// How long a problem's plans take, with their gathers and the sum of their splits. See times.h.
class Estimator {
 public:
  Estimator(const Problem& problem, const DeviceFacts& facts);

  double time_of(const FpropPlan& plan) const;
  double time_of(const WgradPlan& plan) const;

  // No plan is quicker that has this tile, and gives some multiprocessor this many slices along K.
  double least_time(const Tile& tile, double slices) const;

  // Clusters of more than two blocks leave about a tenth of the multiprocessors out.
  double waves_of(double clusters, int cluster_blocks) const;

 private:
  double tile_cycles(const FpropPlan& plan) const;
  double box_cycles(const WgradPlan& plan) const;

  int multiprocessors_;
  int size_;
  int output_;
  std::array<double, kTensors> bytes_{};
};

}  // namespace dnnshim::convolution::halo
