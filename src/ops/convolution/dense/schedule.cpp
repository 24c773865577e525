#include "ops/convolution/dense/schedule.h"

#include <algorithm>

#include "ops/convolution/dense/filter_gradient.h"

namespace dnnshim::convolution::dense {
namespace {

// What one round of gathers and products covers.
struct Piece {
  int images = 1;
  Spans spans;
  std::array<std::int64_t, kTensors> offsets{};  // of its first elements
  bool is_first = true;
};

// The distance between neighbours on the fastest dimension that has any. The engine that copies wants a whole
// number of vectors even where there are none.
template <std::size_t kCount>
std::int64_t first_step(const std::array<int, kCount>& lengths,
                        const std::array<std::int64_t, kCount>& strides) {
  for (std::size_t d = kCount; d-- > 0;) {
    if (lengths[d] > 1) return strides[d];
  }
  return kVectorBytes;
}

// Neighbouring threads then read neighbouring elements.
void put_nearest_first(Gather& job) {
  std::ranges::sort(job.digits, {}, [](const Gather::Digit& digit) {
    return std::pair(digit.count.value() == 1, std::abs(digit.from));
  });
  for (const Gather::Digit& digit : job.digits) job.lines *= digit.count.value();
}

class Scheduler {
 public:
  Scheduler(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace,
            Machine& machine)
      : problem_(problem),
        plan_(plan),
        operands_(operands),
        workspace_(static_cast<std::byte*>(workspace)),
        machine_(machine),
        element_bytes_(size_of(problem.type)),
        views_{view_of(problem, kImage), view_of(problem, kFilter), view_of(problem, kResult)} {}

  Status run() {
    if (plan_.gathers[kFilter]) DNNSHIM_TRY(machine_.gather(filter_gather()));
    const Span& cut_span = plan_.spans[plan_.cut_axis];
    const int rows = length_of(cut_span, cut_tensor(problem_));
    Piece piece{.spans = plan_.spans};
    for (std::int64_t image = 0; image < problem_.batch; image += piece.images) {
      piece.images = next_piece_images(problem_, plan_, problem_.batch - image);
      for (int row = 0; row < rows; row += plan_.piece_rows) {
        const Slice slice = plan_.piece_rows == rows ? Slice{cut_span}
                                                     : slice_of(cut_span, cut_tensor(problem_), row,
                                                                std::min(plan_.piece_rows, rows - row));
        piece.spans[plan_.cut_axis] = slice.span;
        for (const int tensor : {kImage, kResult}) {
          const int first = tensor == kImage ? slice.first_of_image : slice.first_of_result;
          piece.offsets[tensor] = image * views_[tensor].outer + first * views_[tensor].at[plan_.cut_axis];
          if (!plan_.gathers[tensor]) continue;
          DNNSHIM_TRY(machine_.gather(plan_.lines == Lines::images ? images_gather(piece, tensor)
                                                                   : piece_gather(piece, tensor)));
        }
        DNNSHIM_TRY(multiply(piece));
        piece.is_first = false;
      }
    }
    return plan_.adds_partials ? add_partials() : Status{};
  }

 private:
  Status multiply(const Piece& piece) {
    if (problem_.direction == Direction::backward_filter) return machine_.multiply(filter_gradient(piece));
    if (plan_.lines == Lines::planes) return machine_.multiply(product_on_planes(piece));
    return problem_.direction == Direction::forward
               ? machine_.multiply(product_over_taps(piece, kImage, kResult))
               : multiply_phases(piece);
  }

  const std::byte* address(const void* data, std::int64_t offset) const {
    return static_cast<const std::byte*>(data) + offset * element_bytes_;
  }
  std::byte* place(int tensor) const { return workspace_ + plan_.places[tensor]; }
  int groups() const { return static_cast<int>(problem_.groups); }
  std::int64_t taps() const { return volume_of(plan_.spans, kFilter); }

  static std::array<int, 4> lengths_of(const Piece& piece, int tensor) {
    return {piece.images, length_of(piece.spans[0], tensor), length_of(piece.spans[1], tensor),
            length_of(piece.spans[2], tensor)};
  }

  // The image or the result as a product reads it.
  Input<4> input(const Piece& piece, int tensor) const {
    const std::array<int, 4> lengths = lengths_of(piece, tensor);
    const View& view = views_[tensor];
    Input<4> input{address(operands_.tensors[tensor], piece.offsets[tensor]),
                   {view.outer, view.at[0], view.at[1], view.at[2]},
                   padded_width(problem_, tensor)};
    std::int64_t packed_stride = groups() * input.copy_stride;
    for (int d = 3; d >= 0; --d) {
      if (plan_.gathers[tensor]) input.strides[d] = packed_stride;
      if (lengths[d] == 1) input.strides[d] = kVectorBytes;
      packed_stride *= lengths[d];
    }
    if (plan_.gathers[tensor]) input.data = place(tensor);
    return input;
  }

  Gather piece_gather(const Piece& piece, int tensor) const {
    const View& view = views_[tensor];
    const std::array<int, 4> lengths = lengths_of(piece, tensor);
    const Input<4> gathered = input(piece, tensor);
    Gather job{.from = address(operands_.tensors[tensor], piece.offsets[tensor]),
               .to = place(tensor),
               .element_bytes = element_bytes_,
               .length = group_width(problem_, tensor),
               .padded_length = padded_width(problem_, tensor),
               .stride = view.channel};
    for (int d = 0; d < 4; ++d)
      job.digits[d] = {Count(lengths[d]), d == 0 ? view.outer : view.at[d - 1], gathered.strides[d]};
    job.digits[4] = {Count(groups()), job.length * view.channel, job.padded_length};
    put_nearest_first(job);
    return job;
  }

  // The same, gathered with its channels and images exchanged.
  Input<4> images_inside(const Piece& piece, int tensor) const {
    const std::array<int, 4> lengths = lengths_of(piece, tensor);
    Input<4> input{place(tensor)};
    input.strides[3] = round_up(piece.images, vector_length(problem_));
    for (int d = 2; d >= 0; --d) input.strides[d] = input.strides[d + 1] * lengths[d + 1];
    return input;
  }

  Gather images_gather(const Piece& piece, int tensor) const {
    const View& view = views_[tensor];
    const Input<4> gathered = images_inside(piece, tensor);
    Gather job{.from = address(operands_.tensors[tensor], piece.offsets[tensor]),
               .to = place(tensor),
               .element_bytes = element_bytes_,
               .length = piece.images,
               .padded_length = static_cast<int>(gathered.strides[3]),
               .stride = view.outer};
    for (int a = 0; a < 3; ++a)
      job.digits[a] = {Count(length_of(piece.spans[a], tensor)), view.at[a], gathered.strides[1 + a]};
    job.digits[3] = {Count(group_width(problem_, tensor)), view.channel, gathered.strides[0]};
    put_nearest_first(job);
    return job;
  }

  // By tap and by row. A row is a filter, or a channel if the lines run along the filters.
  Input<2> filter_input() const {
    const View& view = views_[kFilter];
    if (!plan_.gathers[kFilter]) {
      const std::array windows{plan_.spans[0].window, plan_.spans[1].window, plan_.spans[2].window};
      return {address(operands_.tensors[kFilter], 0),
              {first_step(windows, view.at), view.outer},
              view.outer * group_width(problem_, kResult)};
    }
    const int along = filter_line_tensor(problem_, plan_);
    const std::int64_t line = padded_width(problem_, along);
    return {place(kFilter), {line, line * taps()}, line * taps() * group_width(problem_, other_than(along))};
  }

  Gather filter_gather() const {
    const View& view = views_[kFilter];
    const int along = filter_line_tensor(problem_, plan_);
    const Input<2> gathered = filter_input();
    Gather job{.from = address(operands_.tensors[kFilter], 0),
               .to = place(kFilter),
               .element_bytes = element_bytes_,
               .length = group_width(problem_, along),
               .padded_length = padded_width(problem_, along),
               .stride = along == kImage ? view.channel : view.outer,
               .reorders_taps = problem_.direction == Direction::backward_data,
               .order = tap_order_of(plan_.spans)};
    std::int64_t tap_stride = job.reorders_taps ? 0 : job.padded_length;
    for (int a = 2; a >= 0; --a) {
      const int window = plan_.spans[a].window;
      if (problem_.flips_filter) job.from = address(job.from, (window - 1) * view.at[a]);
      job.digits[a] = {Count(window), problem_.flips_filter ? -view.at[a] : view.at[a], tap_stride, a};
      tap_stride *= window;
    }
    job.digits[3] = {Count(group_width(problem_, other_than(along))),
                     along == kImage ? view.outer : view.channel, gathered.strides[Product::kFilterStep]};
    job.digits[4] = {Count(groups()), view.outer * group_width(problem_, kResult), gathered.copy_stride};
    put_nearest_first(job);
    return job;
  }

  Output output_at(std::int64_t offset) const {
    return {.data = static_cast<std::byte*>(operands_.output) + offset * element_bytes_,
            .prior = problem_.beta == 0 ? nullptr : address(operands_.prior.data, offset),
            .bias = static_cast<const std::byte*>(operands_.bias.data),
            .alpha = static_cast<float>(problem_.alpha),
            .beta = static_cast<float>(problem_.beta),
            .relu = operands_.relu};
  }

  // The forward product. With the tensors exchanged, each phase of a data gradient starts from it.
  Product product_over_taps(const Piece& piece, int from, int to) const {
    const View& view = views_[to];
    Product product{.type = problem_.type,
                    .images = piece.images,
                    .channels = padded_width(problem_, from),
                    .filters = group_width(problem_, to),
                    .spans = piece.spans,
                    .image = input(piece, from),
                    .other = filter_input(),
                    .output = output_at(piece.offsets[to]),
                    .copies = groups()};
    Output& output = product.output;
    for (int a = 0; a < 3; ++a) {
      output.row_counts[2 - a] = Count(piece.spans[a].positions);
      output.row_strides[2 - a] = view.at[a];
    }
    output.row_strides[3] = view.outer;
    output.column_stride = view.channel;
    output.copy_stride = view.channel * product.filters;
    output.bias_column_stride = operands_.bias.strides[1];
    output.bias_copy_stride = output.bias_column_stride * product.filters;
    return product;
  }

  Product phase_product(const Piece& piece, const std::array<int, 3>& remainders) const {
    Piece part = piece;
    for (int a = 0; a < 3; ++a) part.offsets[kImage] += remainders[a] * views_[kImage].at[a];
    Product product = product_over_taps(part, kResult, kImage);
    std::array<int, 3> last_tap{};
    for (int a = 0; a < 3; ++a) {
      const Phase phase = phase_of(piece.spans[a], remainders[a]);
      product.spans[a] = phase.span;
      product.is_empty |= !phase.last_tap;
      last_tap[a] = phase.last_tap.value_or(0);
      product.output.row_counts[2 - a] = Count(phase.span.positions);
      product.output.row_strides[2 - a] *= piece.spans[a].stride;
    }
    if (!product.is_empty) {
      const int first_tap = tap_order_of(plan_.spans).place_of(last_tap);
      product.other.data = address(product.other.data, first_tap * product.other.strides[Product::kStep]);
    }
    return product;
  }

  Status multiply_phases(const Piece& piece) {
    const auto phases = [&](int a) { return std::min(piece.spans[a].stride, piece.spans[a].size); };
    for (int d = 0; d < phases(0); ++d) {
      for (int h = 0; h < phases(1); ++h) {
        for (int w = 0; w < phases(2); ++w) DNNSHIM_TRY(machine_.multiply(phase_product(piece, {d, h, w})));
      }
    }
    return {};
  }

  // Each image is a copy, and the sum runs over its channels as if they were positions.
  Product product_on_planes(const Piece& piece) const {
    const int to = problem_.output();
    const int from = other_than(to);
    const int summed = group_width(problem_, from);
    const Input<2> filter = filter_input();
    Product product{.sum = Sum::over_positions,
                    .type = problem_.type,
                    .channels = static_cast<int>(volume_of(piece.spans, kImage)),
                    .filters = group_width(problem_, to),
                    .spans = {Span{}, Span{}, Span{.size = summed, .positions = summed}},
                    .image = {address(operands_.tensors[from], piece.offsets[from]),
                              {kVectorBytes, kVectorBytes, kVectorBytes, views_[from].channel},
                              views_[from].outer},
                    .other = {filter.data, {filter.strides[Product::kFilterStep]}},
                    .output = output_at(piece.offsets[to]),
                    .copies = piece.images};
    product.output.row_strides[3] = views_[to].channel;
    product.output.copy_stride = views_[to].outer;
    product.output.bias_row_stride = operands_.bias.strides[1];
    return product;
  }

  Product filter_gradient(const Piece& piece) const {
    Product product = outline_filter_gradient(problem_, plan_, piece.spans, piece.images);
    if (plan_.lines == Lines::planes) {
      const View& x = views_[kImage];
      const View& dy = views_[kResult];
      product.image = {address(operands_.tensors[kResult], piece.offsets[kResult]),
                       {dy.channel, kVectorBytes, dy.outer * product.spans[2].size, dy.outer}};
      product.other = {address(operands_.tensors[kImage], piece.offsets[kImage]), {x.outer, x.channel}};
    } else if (plan_.lines == Lines::images) {
      const auto dy = images_inside(piece, kResult);
      product.image = images_inside(piece, kImage);
      product.other = {dy.data, {dy.strides[3], dy.strides[0]}};
    } else {
      const Input<4> dy = input(piece, kResult);
      product.image = input(piece, kImage);
      product.other = {dy.data, {first_step(lengths_of(piece, kResult), dy.strides)}, dy.copy_stride};
    }
    product.output = filter_output(piece);
    return product;
  }

  Output filter_output(const Piece& piece) const {
    Output output = output_at(0);
    const Strides strides =
        plan_.adds_partials ? partial_strides(problem_, plan_) : problem_.strides[kFilter];
    if (plan_.adds_partials) {
      output = {.data = place(kFilter),
                .prior = place(kFilter),
                .beta = piece.is_first ? 0.0F : 1.0F,
                .holds_partials = true};
      output.split_stride = problem_.filters * strides[0];
    }
    if (plan_.lines == Lines::images) {
      for (int a = 0; a < problem_.axis_count; ++a) {
        output.row_counts[a] = Count(plan_.spans[2 - a].window);
        output.row_strides[a] = strides[1 + problem_.axis_count - a];
      }
      output.row_strides[3] = strides[1];
      output.column_stride = strides[0];
    } else {
      output.row_strides[3] = strides[0];
      output.copy_stride = strides[0] * group_width(problem_, kResult);
    }
    return output;
  }

  Status add_partials() {
    const Strides strides = partial_strides(problem_, plan_);
    return machine_.add_partials(reinterpret_cast<const float*>(place(kFilter)),
                                 problem_.filters * strides[0], strides);
  }

  const Problem& problem_;
  const Plan& plan_;
  const Operands& operands_;
  std::byte* workspace_;
  Machine& machine_;
  int element_bytes_;
  std::array<View, kTensors> views_;
};

bool is_laid_out_as_output(const Problem& problem, const Addend& addend) {
  const Shape shape = problem.shape(problem.output());
  for (int d = 0; d < shape.rank; ++d) {
    if (shape.dims[d] > 1 && addend.strides[d] != problem.strides[problem.output()][d]) return false;
  }
  return true;
}

}  // namespace

Status schedule(const Problem& problem, const Plan& plan, const Operands& operands, void* workspace,
                Machine& machine) {
  for (int tensor = 0; tensor < kTensors; ++tensor) {
    const bool is_read_in_place = tensor != problem.output() && !plan.gathers[tensor];
    if (is_read_in_place && reinterpret_cast<std::uintptr_t>(operands.tensors[tensor]) % kVectorBytes != 0)
      return not_supported("an input is not aligned to ", kVectorBytes, " bytes");
  }
  if (problem.beta != 0 && !is_laid_out_as_output(problem, operands.prior))
    return not_supported("z is laid out unlike y");
  return Scheduler(problem, plan, operands, workspace, machine).run();
}

}  // namespace dnnshim::convolution::dense
