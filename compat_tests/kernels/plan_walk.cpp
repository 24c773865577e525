#include "kernels/plan_walk.h"

#include <vector>

#include "ops/softmax/plan/limits.h"
#include "ops/softmax/plan/shares.h"

namespace dnnshim::test {
namespace {

using namespace softmax;  // NOLINT(google-build-using-namespace)

class Walk {
 public:
  Walk(const Case& problem, const Plan& plan)
      : case_(problem), plan_(plan), elements_(problem.span(kOutput)) {
    for (int t = 0; t < case_.problem.tensors(); ++t) spans_[t] = case_.span(t);
    const auto output_rows = case_.rows(kOutput);
    for (int t = 0; t < case_.problem.tensors(); ++t) {
      const auto rows = case_.rows(t);
      for (std::size_t r = 0; r < rows.size(); ++r) {
        for (std::size_t i = 0; i < rows[r].size(); ++i) {
          elements_[output_rows[r][i]].row = static_cast<int>(r);
          elements_[output_rows[r][i]].at[t] = rows[r][i];
        }
      }
    }
    team_of_row_.assign(output_rows.size(), -1);
  }

  std::string run() {
    for (int block = 0; block < plan_.blocks; ++block) {
      seats_.assign(std::size_t(plan_.width.value()) * plan_.depth, 0);
      for (int thread = 0; thread < plan_.threads; ++thread) walk_thread({block, thread});
      const bool has_table = plan_.kernel == Kernel::staged_columns ||
                             plan_.kernel == Kernel::folded_columns || plan_.kernel == Kernel::strided;
      expect(!has_table || std::ranges::count(seats_, 1) == std::ssize(seats_), "a seat is empty or shared");
    }
    for (const Element& element : elements_)
      expect(element.row < 0 || element.owned, "an element has no owner");
    std::ranges::sort(team_of_row_);
    expect(std::ranges::adjacent_find(team_of_row_) == team_of_row_.end(), "two rows share one reduction");
    return fault_;
  }

 private:
  struct Element {
    int row = -1;
    bool owned = false;
    Offsets at{};
  };

  void expect(bool holds, const char* fault) {
    if (!holds && fault_.empty()) fault_ = fault;
  }

  void own(const Offsets& at, std::int64_t reduction) {
    const bool inside = at[kOutput] >= 0 && at[kOutput] < spans_[kOutput] && elements_[at[kOutput]].row >= 0;
    expect(inside, "a write falls outside the output");
    if (!inside) return;
    Element& element = elements_[at[kOutput]];
    expect(!element.owned, "an element has two owners");
    element.owned = true;
    for (int t = 1; t < case_.problem.tensors(); ++t) expect(element.at[t] == at[t], "a wrong input is read");
    std::int64_t& team = team_of_row_[element.row];
    expect(team < 0 || team == reduction, "a row is split between reductions");
    team = reduction;
  }

  void access_vector(const Offsets& at) {
    for (int t = 0; t < case_.problem.tensors(); ++t) {
      expect((at[t] + case_.misalignment[t]) % plan_.vector == 0, "a vector is not aligned");
      expect(at[t] >= 0 && at[t] + plan_.vector <= spans_[t], "a vector reaches outside its tensor");
    }
  }

  void walk_thread(ThreadId id) {
    switch (plan_.kernel) {
      case Kernel::register_rows: return walk_register_row(id);
      case Kernel::packed_rows: return walk_packed_rows(id);
      case Kernel::register_columns: return walk_register_columns(id);
      case Kernel::staged_rows:
      case Kernel::folded_columns: return walk_strand(id, run_strand(plan_, id, plan_.vector));
      case Kernel::staged_columns: return walk_strand(id, band_strand(plan_, id, plan_.vector));
      case Kernel::strided: return walk_strand(id, loose_strand(plan_, id));
    }
  }

  void walk_register_row(ThreadId id) {
    const RowShare share = row_share(plan_, id, plan_.vector, plan_.ragged);
    const std::int64_t team = (std::int64_t{id.block} * plan_.threads + id.thread) / plan_.lanes.value();
    for (int item = 0; item < plan_.items; ++item) {
      const int index = share.lane + item * plan_.lanes.value();
      if (index >= share.vectors) break;
      const Offsets at = shifted(share.row, share.head + index * plan_.vector);
      access_vector(at);
      for (int k = 0; k < plan_.vector; ++k) own(shifted(at, k), team);
    }
    if (share.lane < share.head) own(shifted(share.row, share.lane), team);
    if (share.lane < share.tail)
      own(shifted(share.row, share.head + share.vectors * plan_.vector + share.lane), team);
  }

  void walk_packed_rows(ThreadId id) {
    const PackedRun run = packed_run(plan_, id.block, plan_.vector);
    const int length = static_cast<int>(plan_.axis.count);
    const int room = packed_run_vectors(plan_.rows_per_block * length, plan_.vector) * plan_.vector;
    expect(run.lead + run.rows * length <= room, "a run overflows shared memory");
    const auto [first_row, lane] = plan_.lanes.split(id.thread);
    const Piece piece = packed_piece(plan_, lane);
    for (int row = first_row; row < run.rows; row += plan_.threads / plan_.lanes.value()) {
      for (int item = 0; item < std::min(piece.count, plan_.items); ++item) {
        const int in_run = row * length + piece.first + item;
        own(shifted({}, run.start + in_run), std::int64_t{id.block} * plan_.rows_per_block + row);
      }
    }
  }

  void walk_register_columns(ThreadId id) {
    const int repeats = register_column_repeats(plan_.items, plan_.vector);
    for (int repeat = 0; repeat < repeats; ++repeat) {
      const std::int64_t column = first_column(plan_, id, plan_.vector, repeats, repeat);
      if (column >= plan_.rows.count) continue;
      for (int item = 0; item < std::min<std::int64_t>(plan_.items, plan_.axis.count); ++item) {
        const Offsets at = sum(plan_.rows.offsets(column), times(axis_steps(plan_, 1), item));
        access_vector(at);
        for (int k = 0; k < plan_.vector; ++k) own(shifted(at, k), column + k);
      }
    }
  }

  template <class StrandType>
  void walk_strand(ThreadId id, const StrandType& strand) {
    const bool one_row = plan_.kernel == Kernel::staged_rows;
    const int width = plan_.width.value();
    for (int k = 0; k < plan_.vector && !one_row; ++k) {
      if ((strand.seat.seated >> k & 1) != 0) ++seats_.at(strand.seat.slot_of(k));
    }
    expect(plan_.streams || strand.count <= plan_.items, "a strand overflows its slots");
    const std::int64_t team = id.block / plan_.team_blocks.value();
    for (int index = 0; index < strand.count; ++index) {
      const bool last = index == strand.count - 1;
      Mask mask = index == 0 ? strand.first : strand.middle;
      if (last) mask = strand.last;
      const Offsets at = sum(strand.start, strand.from_start(plan_, index));
      if (mask == whole_mask(plan_.vector) || (index > 0 && !last)) access_vector(at);
      for (int k = 0; k < plan_.vector; ++k) {
        if ((mask >> k & 1) != 0)
          own(shifted(at, k), team * width + (one_row ? 0 : strand.seat.slot_of(k) % width));
      }
    }
  }

  static Offsets sum(Offsets at, const Offsets& further) {
    for (int t = 0; t < kMaxTensors; ++t) at[t] += further[t];
    return at;
  }

  const Case& case_;
  const Plan& plan_;
  Offsets spans_{};
  std::vector<Element> elements_;
  std::vector<std::int64_t> team_of_row_;
  std::vector<int> seats_;
  std::string fault_;
};

}  // namespace

std::string find_fault(const Case& problem, const softmax::Plan& plan) { return Walk(problem, plan).run(); }

}  // namespace dnnshim::test
