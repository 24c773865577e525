#include "ops/convolution/dense/plan.h"

#include <algorithm>

#include "ops/convolution/dense/tiling.h"

namespace dnnshim::convolution::dense {
namespace {

// Ampere's mainloop finds offsets in an int. A piece takes up to this much of one, and so does its padding.
constexpr std::int64_t kMostElements = std::int64_t{1} << 29;

#ifdef DNNSHIM_LACKS_CUTLASS
constexpr bool kIsBuilt = false;
#else
constexpr bool kIsBuilt = true;
#endif

// Each is a launch.
constexpr std::int64_t kMostPhases = 64;

// Below these a tile is nearly all padding, and one launch of the general kernel is as quick.
constexpr double kFewestProducts = 1 << 20;
constexpr int kNarrowestGroup = 4;
constexpr std::int64_t kSmallestPlane = 96;

bool has_tensor_core_types(const Problem& problem) {
  if (problem.type == ElementType::f64 || problem.compute_type == ElementType::f64) return false;
  return problem.type != ElementType::f32 || problem.math != Math::fma;
}

bool is_within_limits(const Problem& problem) {
  double phases = 1;
  for (const Axis& axis : problem.axes) {
    const std::int64_t padded = axis.size + axis.pad_before + axis.pad_after;
    if (axis.window > kLargestWindow || std::max({padded, axis.stride}) > kMostElements / 4) return false;
    phases *= static_cast<double>(std::min(axis.stride, axis.size));
  }
  return std::max(problem.channels, problem.filters) <= kMostElements / 8 &&
         (problem.direction != Direction::backward_data || phases <= kMostPhases);
}

class Planner {
 public:
  Planner(const Problem& problem, const DeviceFacts& facts, const Budget& budget)
      : problem_(problem), facts_(facts), budget_(budget), vector_(kVectorBytes / size_of(problem.type)) {
    plan_.spans = spans_of(problem);
  }

  std::optional<Plan> make() {
    plan_.on_planes = is_on_planes();
    for (const int tensor : {kImage, kResult}) {
      plan_.gathers[tensor] = is_input(tensor) && !plan_.on_planes && !is_readable(tensor);
      if (is_input(tensor) && !has_room_for_padding(tensor)) return std::nullopt;
    }
    plan_.gathers[kFilter] = is_input(kFilter) && !is_filter_readable();
    if (!cut_into_pieces()) return std::nullopt;
    const std::int64_t filter_bytes = is_input(kFilter) ? gathered_filter_bytes() : split_filter_gradient();
    if (filter_bytes > budget_.filter_bytes || filter_elements() > kMostElements) return std::nullopt;

    for (int tensor = 0; tensor < kTensors; ++tensor) {
      plan_.places[tensor] = plan_.workspace;
      const auto bytes =
          tensor == kFilter
              ? filter_bytes
              : static_cast<std::int64_t>(gathered_bytes(tensor, plan_.piece_images, plan_.piece_lines));
      plan_.workspace += round_up(bytes, kWorkspaceAlignment);
    }
    return plan_;
  }

 private:
  bool is_input(int tensor) const { return tensor != problem_.output(); }
  std::int64_t taps() const {
    return problem_.shape(kFilter).elements() / problem_.filters / group_width(problem_, kImage);
  }
  std::int64_t filter_elements() const { return problem_.shape(kFilter).elements(); }
  bool is_step(std::int64_t stride) const { return stride % vector_ == 0 && stride <= kMostElements; }

  // The distance between neighbours, if all the spans' elements are evenly spaced, else 0.
  std::int64_t even_step(int tensor, bool with_batch) const {
    const View view = view_of(problem_, tensor);
    std::int64_t step = 0;
    std::int64_t count = 1;
    for (int a = 2; a >= (with_batch ? -1 : 0); --a) {
      const std::int64_t length = a < 0 ? problem_.batch : length_of(plan_.spans[a], tensor);
      const std::int64_t stride = a < 0 ? view.outer : view.at[a];
      if (length == 1) continue;
      if (count == 1) step = stride;
      if (stride != step * count) return 0;
      count *= length;
    }
    return count == 1 ? vector_ : step;
  }

  bool is_on_planes() const {
    const auto is_pointwise = [](const Span& span) {
      return span.window == 1 && span.stride == 1 && span.pad == 0 && span.positions == span.size;
    };
    const auto has_planes = [this](int tensor) {
      const View view = view_of(problem_, tensor);
      return even_step(tensor, false) == 1 && is_step(view.channel) && is_step(view.outer) &&
             view.channel * group_width(problem_, tensor) <= kMostElements;
    };
    const std::int64_t plane = problem_.shape(kImage).elements() / problem_.batch / problem_.channels;
    return problem_.groups == 1 && std::ranges::all_of(plan_.spans, is_pointwise) &&
           plane >= kSmallestPlane && plane % vector_ == 0 && has_planes(kImage) && has_planes(kResult);
  }

  bool is_readable(int tensor) const {
    const View view = view_of(problem_, tensor);
    for (int a = 0; a < 3; ++a) {
      if (length_of(plan_.spans[a], tensor) > 1 && !is_step(view.at[a])) return false;
    }
    const bool needs_even_step = tensor == kResult && problem_.direction == Direction::backward_filter;
    return view.channel == 1 && group_width(problem_, tensor) % vector_ == 0 &&
           (problem_.batch == 1 || is_step(view.outer)) && (!needs_even_step || even_step(tensor, true) != 0);
  }

  bool is_filter_readable() const {
    const View view = view_of(problem_, kFilter);
    const std::int64_t step = even_step(kFilter, false);
    // A data gradient reorders the taps, and there is but one on planes.
    return filter_line_tensor(problem_, plan_) == kImage && (!problem_.flips_filter || taps() == 1) &&
           view.channel == 1 && group_width(problem_, kImage) % vector_ == 0 && step != 0 && is_step(step) &&
           is_step(view.outer) && view.outer * problem_.filters <= kMostElements;
  }

  bool has_room_for_padding(int tensor) const {
    const View view = view_of(problem_, tensor);
    double packed_stride = static_cast<double>(problem_.groups) * padded_width(problem_, tensor);
    double padding = 0;
    for (int a = 2; a >= 0; --a) {
      const Span& span = plan_.spans[a];
      const int margin = std::abs(span.pad) + std::abs(span.overhang()) + 2 * span.reach() + span.stride - 1;
      padding += margin * (plan_.gathers[tensor] ? packed_stride : static_cast<double>(view.at[a]));
      packed_stride *= length_of(span, tensor);
    }
    return padding <= kMostElements;
  }

  int lines_of(int tensor, int axis, int lines) const {
    const Span& span = plan_.spans[axis];
    const int cut = cut_tensor(problem_);
    if (axis != plan_.cut_axis || lines == length_of(span, cut)) return length_of(span, tensor);
    return tensor == cut ? lines : most_lines_met(span, cut, lines);
  }

  double packed_elements(int tensor, int images, int lines) const {
    double elements =
        static_cast<double>(images) * static_cast<double>(problem_.groups) * padded_width(problem_, tensor);
    for (int a = 0; a < 3; ++a) elements *= lines_of(tensor, a, lines);
    return elements;
  }

  double gathered_bytes(int tensor, int images, int lines) const {
    return plan_.gathers[tensor] ? packed_elements(tensor, images, lines) * size_of(problem_.type) : 0;
  }

  bool fits(int images, int lines) const {
    for (const int tensor : {kImage, kResult}) {
      if (packed_elements(tensor, images, lines) > kMostElements) return false;
      if (!is_input(tensor) || plan_.gathers[tensor]) continue;
      const View view = view_of(problem_, tensor);
      double extent = (images - 1) * static_cast<double>(view.outer);
      for (int a = 0; a < 3; ++a)
        extent += (lines_of(tensor, a, lines) - 1) * static_cast<double>(view.at[a]);
      if (extent > kMostElements) return false;
    }
    return gathered_bytes(kImage, images, lines) + gathered_bytes(kResult, images, lines) <=
           static_cast<double>(budget_.piece_bytes);
  }

  // The size of the fewest equal parts of `whole` that fit, or 0.
  template <class Fits>
  static int even_part(std::int64_t whole, Fits fits_part) {
    int fitting = 0;
    int too_large = static_cast<int>(std::min(whole, kMostElements)) + 1;
    for (int trial = too_large - 1; trial > fitting; trial = (fitting + too_large) / 2)
      (fits_part(trial) ? fitting : too_large) = trial;
    return fitting == 0 ? 0 : static_cast<int>(ceil_div(whole, ceil_div(whole, fitting)));
  }

  bool cut_into_pieces() {
    const auto length = [this] { return length_of(plan_.spans[plan_.cut_axis], cut_tensor(problem_)); };
    while (plan_.cut_axis < 2 && length() == 1) ++plan_.cut_axis;
    plan_.piece_lines = length();
    plan_.piece_images = even_part(problem_.batch, [&](int images) { return fits(images, length()); });
    if (plan_.piece_images > 0) return true;
    plan_.piece_images = 1;
    plan_.piece_lines = even_part(length(), [&](int lines) { return fits(1, lines); });
    return plan_.piece_lines > 0 && !plan_.on_planes;
  }

  std::int64_t gathered_filter_bytes() const {
    if (!plan_.gathers[kFilter]) return 0;
    const int along = filter_line_tensor(problem_, plan_);
    return problem_.groups * group_width(problem_, other_than(along)) * taps() *
           padded_width(problem_, along) * size_of(problem_.type);
  }

  // The bytes of the partial gradients.
  std::int64_t split_filter_gradient() {
    const std::int64_t part_bytes =
        problem_.filters * taps() * padded_width(problem_, kImage) * std::int64_t{sizeof(float)};
    if (part_bytes > kMostElements) return part_bytes;
    const int images = next_piece_images(problem_, plan_, problem_.batch);
    Spans spans = plan_.spans;
    spans[plan_.cut_axis] = slice_of(spans[plan_.cut_axis], kResult, 0, plan_.piece_lines).span;
    const auto most = static_cast<int>(std::max<std::int64_t>(1, budget_.filter_bytes / part_bytes));
    plan_.splits = choose_splits(outline_filter_gradient(problem_, plan_, spans, images), most, facts_);

    const View view = view_of(problem_, kFilter);
    const int channels = group_width(problem_, kImage);
    const bool lies_as_computed =
        view.channel == 1 && channels % vector_ == 0 &&
        (taps() == 1 || (!problem_.flips_filter && even_step(kFilter, false) == channels));
    const bool is_one_piece =
        images == problem_.batch && plan_.piece_lines == plan_.spans[plan_.cut_axis].positions;
    plan_.adds_partials = plan_.splits > 1 || !is_one_piece || !lies_as_computed;
    return plan_.adds_partials ? plan_.splits * part_bytes : 0;
  }

  const Problem& problem_;
  const DeviceFacts& facts_;
  const Budget& budget_;
  int vector_;
  Plan plan_;
};

// The largest window of two axes with at most this many taps.
std::array<int, 2> window_within(int taps) {
  std::array<int, 2> best{1, 1};
  for (int width = std::min(taps, kLargestHopperWindow); width > 1; --width) {
    const int height = std::min(taps / width, kLargestHopperWindow);
    if (height * width > best[0] * best[1]) best = {height, width};
  }
  return best;
}

}  // namespace

std::optional<Plan> make_plan(const Problem& problem, const DeviceFacts& facts, const Budget& budget) {
  if (facts.tensor_cores == TensorCores::none || !has_tensor_core_types(problem) ||
      !is_within_limits(problem))
    return std::nullopt;
  return Planner(problem, facts, budget).make();
}

Demand demand(const Problem& problem, const DeviceFacts& facts) {
  static_assert(Budget{}.piece_bytes + Budget{}.filter_bytes + kTensors * kWorkspaceAlignment <=
                kMostWorkspace);
  const std::optional<Plan> plan = make_plan(problem, facts);
  if (!kIsBuilt || !plan) return std::nullopt;
  const double products = static_cast<double>(problem.shape(kResult).elements() / problem.filters) *
                          static_cast<double>(problem.shape(kFilter).elements());
  const int narrowest = std::min(group_width(problem, kImage), group_width(problem, kResult));
  if (products < kFewestProducts || (problem.groups > 1 && narrowest < kNarrowestGroup)) return std::nullopt;
  return plan->workspace;
}

std::string_view name_of(const Plan& plan) {
  if (plan.on_planes) return "dense_planes";
  return plan.gathers[kImage] || plan.gathers[kResult] ? "dense_gathered" : "dense";
}

Product outline_filter_gradient(const Problem& problem, const Plan& plan, const Spans& spans, int images) {
  Product product;
  product.type = problem.type;
  product.splits = plan.splits;
  if (plan.on_planes) {
    const auto [height, width] = window_within(images);
    product.images = group_width(problem, kResult);
    product.channels = spans[0].size * spans[1].size * spans[2].size;
    product.filters = group_width(problem, kImage);
    product.spans = {Span{}, Span{height, height}, Span{width, width}};
  } else {
    product.sum = Sum::over_positions;
    product.images = images;
    product.channels = padded_width(problem, kImage);
    product.filters = group_width(problem, kResult);
    product.spans = spans;
    product.copies = static_cast<int>(problem.groups);
  }
  return product;
}

int next_piece_images(const Problem& problem, const Plan& plan, std::int64_t images_left) {
  const auto images = static_cast<int>(std::min<std::int64_t>(images_left, plan.piece_images));
  if (!plan.on_planes || problem.direction != Direction::backward_filter) return images;
  const auto [height, width] = window_within(images);
  return height * width;
}

}  // namespace dnnshim::convolution::dense
