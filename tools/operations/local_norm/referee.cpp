#include "operations/local_norm/local_norm.h"
#include "ops/local_norm/reference.h"

namespace dnnshim::harness::local_norm_family {
namespace {

class LocalNormReferee final : public RowReferee {
 public:
  explicit LocalNormReferee(const LocalNormProblem& problem)
      : RowReferee(problem),
        problem_(problem),
        call_(problem.call),
        compute_(compute_facts(call_.type)),
        dmeans_(problem.number_of("dmeans")),
        places_(local_norm::places_in_window(call_.kind, static_cast<int>(problem.fields.count("window")),
                                             problem.tensors.front().shape.rank)),
        sum_error_(compute_.epsilon * (2 + sum_epsilons(places_, places_))) {}

 private:
  // Relative errors of one window's power of its base.
  struct Errors {
    double own;
    double running;
  };

  void start_row(int /*tensor*/, std::int64_t row) override {
    row_.emplace(call_, read_row(problem_, "x", row), read_row(problem_, "means", row),
                 read_row(problem_, "dy", row));
    const auto raise = [](double& peak, double value) {
      peak = std::isnan(value) ? HUGE_VAL : std::max(peak, std::abs(value));
    };
    peak_ = peak_share_ = 0;
    for (std::int64_t i = 0; i < row_->length(); ++i) {
      raise(peak_, row_->x(i));
      raise(peak_, row_->mean(i));
      if (!problem_.is_forward()) raise(peak_share_, row_->share(i));
    }
    drift_ = compute_.epsilon * (4 + std::sqrt(static_cast<double>(row_->length())));
    const double window_peak = peak_ * peak_ * std::abs(call_.weight) * places_;
    errors_.clear();
    for (std::int64_t i = 0; i < row_->length(); ++i) {
      const double base = std::abs(row_->base(i));
      const double terms = call_.k + std::abs(call_.weight) * row_->squares(i);
      const double power = call_.power + (problem_.is_forward() ? 0 : 1);
      Errors& errors = errors_.emplace_back();
      errors.own =
          power * sum_error_ * terms / base +
          compute_.epsilon * (kElementaryEpsilons + 2 * call_.power * (1 + std::abs(std::log2(base))));
      errors.running = power * drift_ * 4 * window_peak / base;
      // Finite inputs that overflow, or a base that rounding may make negative.
      if (errors.own > 0.5 || std::max(terms, row_->squares(i)) > compute_.largest / 2) errors.own = HUGE_VAL;
      if (!problem_.is_forward() &&
          std::abs(row_->dy(i) * row_->y(i)) / std::min(base, 1.0) > compute_.largest / 2)
        errors.own = HUGE_VAL;
      if (!std::isfinite(row_->base(i)) && are_inputs_to_blame(i)) errors.own = 0;
      if (!(errors.running < 0.5) || peak_ * peak_ > compute_.largest / 2) errors.running = HUGE_VAL;
    }
  }

  bool are_inputs_to_blame(std::int64_t i) const {
    bool found = !std::isfinite(row_->mean(i));
    row_->for_each_in(call_.reach, i, [&](std::int64_t j) { found = found || !std::isfinite(row_->x(j)); });
    return found;
  }

  Expected expect_in_row(int tensor, std::int64_t i) override {
    // A power below the smallest normal number may be 0, and so may a share of one.
    const double tiny = compute_.smallest_normal;
    const auto share_floor = [&](std::int64_t j) {
      return tiny * (1 + std::abs(row_->dy(j))) * (1 + std::abs(2 * call_.weight * call_.power)) *
             (1 + std::abs(row_->x(j) / row_->base(j)));
    };
    Errors worst = errors_[i];
    TrackedSum sum;
    double floor = 0;
    double running = 0;
    if (problem_.is_forward()) {
      sum.add(row_->y(i));
      floor = tiny * std::abs(row_->x(i));
    } else if (tensor == dmeans_) {
      sum = row_->dmeans(i);
      floor = share_floor(i) * std::sqrt(row_->squares(i) * static_cast<double>(sum.terms));
      running = drift_ * std::abs(row_->share(i)) * peak_ * places_;
    } else {
      sum = row_->dx(i);
      floor = tiny * std::abs(row_->dy(i));
      double shares = 0;
      double furthest = 0;
      row_->for_each_in(call_.reach.mirrored(), i, [&](std::int64_t j) {
        worst = {std::max(worst.own, errors_[j].own), std::max(worst.running, errors_[j].running)};
        floor += share_floor(j) * std::abs(row_->x(i) - row_->mean(j));
        shares += std::abs(row_->share(j));
        furthest = std::max(furthest, std::abs(row_->x(i) - row_->mean(j)));
      });
      // Shares may be summed about any one of their means.
      floor += sum_error_ * shares * furthest;
      running = drift_ * peak_share_ * peak_ * places_;
    }
    if (std::isinf(worst.own)) return kAnyValue;
    Estimate estimate = estimate_of(sum, call_.type);
    estimate.error += worst.own * sum.magnitude + (std::isfinite(floor) ? floor : 0);
    Expected expected = blended_at(i, estimate, call_.alpha, call_.beta);
    expected.input = row_->x(i);
    const double slack = std::abs(call_.alpha) * (2 * worst.running * sum.magnitude + running);
    expected.inexact_slack = std::isnan(slack) ? HUGE_VAL : slack;
    return expected;
  }

  const LocalNormProblem& problem_;
  const local_norm::Problem& call_;
  const TypeFacts& compute_;
  int dmeans_;
  int places_;
  double sum_error_;
  std::optional<local_norm::reference::Row> row_;
  std::vector<Errors> errors_;
  double peak_ = 0;  // the largest magnitudes in the row
  double peak_share_ = 0;
  double drift_ = 0;  // of a running sum, relative to the largest value that it held
};

}  // namespace

std::unique_ptr<Referee> LocalNormProblem::referee() const {
  return std::make_unique<LocalNormReferee>(*this);
}

}  // namespace dnnshim::harness::local_norm_family
