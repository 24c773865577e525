#pragma once

#include <map>
#include <vector>

#include "comparison/deliberate.h"
#include "comparison/observation.h"

namespace dnnshim::harness {

// Judges one side's output, an element at a time: first its class, then its error.
class Assessor {
 public:
  // Deliberate differences are faults of cuDNN, so they never excuse dnnshim.
  Assessor(const Problem& problem, bool is_shim, Precision precision = Precision::full);

  void add(Place place, Bits bits, const Expected& expected);

  const Assessment& assessment() const { return assessment_; }

 private:
  // Returns whether a deliberate difference explains it.
  bool add_wrong(Place place, Bits bits, const Expected& expected);

  const Problem& problem_;
  Precision precision_;
  std::vector<const Deliberate*> known_faults_;
  Assessment assessment_;
  std::map<int, Place> kinds_seen_;
};

// As in WrongClass: 0 for any finite value, and a number each for NaN and the two infinities.
int coarse_class(double value);

// Elements of every output that are kept whatever they hold: all of a short one, and the ends and a few
// more of a long one. Part of the recording format.
std::vector<Place> fixed_sample(const Problem& problem);

// The elements that decide the assessment. Judging just these again gives the same verdict and worst error.
std::vector<Place> telling_elements(const Assessment& assessment);

Expected expected_at(Referee& referee, Place place);

Assessment assess_samples(const Problem& problem, const Observation& recorded, bool is_shim);

}  // namespace dnnshim::harness
