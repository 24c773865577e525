#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "problems/problem.h"
#include "problems/values.h"

namespace dnnshim::harness {

enum class Ending : std::uint8_t { returned, crashed, timed_out, skipped };
inline constexpr const char* kEndingNames[] = {"returned", "crashed", "timed out", "skipped"};

// One element of one of a problem's tensors.
struct Place {
  int tensor = 0;
  std::int64_t index = 0;

  auto operator<=>(const Place&) const = default;
};

// What one library did with one problem. A recording holds exactly this.
struct Observation {
  Ending ending = Ending::returned;
  int status = 0;
  std::string message;            // the last error's text, or why it did not return
  std::uint64_t digest = 0;       // of every output element's bits
  std::int64_t stray_writes = 0;  // elements changed in guard bands, padding or inputs
  std::string first_stray_write;
  bool repeatable = true;
  std::string engine;
  Precision precision = Precision::full;  // of that engine
  std::int64_t workspace_bytes = 0;
  std::int64_t wrong_elements = 0;  // unwritten ones included
  std::map<Place, Bits> samples;    // enough of the output to judge it again

  // What no sample shows. Of a graph: its NaNs and infinities, or -1 where they were not counted.
  std::int64_t not_finite = -1;
  // How many elements dropout dropped and should have, both 0 unless they are too far apart.
  std::int64_t zeros = 0;
  std::int64_t likely_zeros = 0;

  bool succeeded() const { return ending == Ending::returned && status == 0; }
};

// A way in which an element's class (finite, NaN, +inf or -inf) differs from the referee's.
struct WrongClass {
  int got = 0;  // 0 for finite
  int expected = 0;
  bool explained = false;  // by a deliberate difference

  auto operator<=>(const WrongClass&) const = default;
};

// What the referee makes of an output, or of a part of one.
struct Assessment {
  std::int64_t judged = 0;
  std::int64_t wrong = 0;
  std::int64_t unwritten = 0;
  std::int64_t not_finite = 0;   // of the wrong ones
  std::int64_t unexplained = 0;  // wrong, and matched by no deliberate difference
  std::set<std::string> causes;  // the deliberate differences that matched

  // These elements have no error to measure, so they are counted.
  std::map<WrongClass, std::int64_t> wrong_classes;

  // How many of the elements that may be 0 by chance were, and the mean and variance of that count.
  std::int64_t zeros = 0;
  double mean_zeros = 0;
  double variance_of_zeros = 0;

  double worst_error = 0;  // in epsilons, where both value and referee are finite and no cause matched
  double worst_share_of_tolerance = 0;
  std::optional<Place> worst_error_at;
  std::optional<Place> worst_share_at;

  // The first wrong element of each kind: by class, expected class and cause. Unexplained kinds sort first.
  std::map<std::string, Place> first_of_kind;

  bool has_unlikely_zeros() const;
  std::optional<Place> first_wrong() const;
  // Wrong elements whose places are unknown.
  void add_not_finite(std::int64_t count);
  void merge(const Assessment& other);
};

struct Outcome {
  Observation seen;
  Assessment assessed;

  // A recording's sample shows that elements are wrong, and its count how many.
  std::int64_t wrong() const { return std::max(assessed.wrong, seen.wrong_elements); }
};

}  // namespace dnnshim::harness
