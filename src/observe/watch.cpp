#include "observe/watch.h"

#include <algorithm>
#include <utility>

#include "observe/explain.h"
#include "observe/hash.h"

namespace dnnshim::observe {
namespace {

constexpr std::int64_t kLargestCopy = std::int64_t{1} << 30;
constexpr int kMostFindingsTold = 10;
constexpr std::size_t kMostRemembered = 100'000;

using Tensors = std::vector<const TensorUse*>;

std::optional<TensorCopy> copy_unless_huge(const ProgramMemory& memory, const TensorUse& tensor) {
  return tensor.span_bytes() <= kLargestCopy ? memory.copy(tensor) : std::nullopt;
}

std::optional<TensorCopy> copy_input(const Watch::Subject& subject, const TensorUse& input) {
  const auto kept = subject.kept.find(&input);
  return kept != subject.kept.end() ? kept->second.copy : copy_unless_huge(subject.memory, input);
}

Tensors scannable(const Call& call, bool TensorUse::*use) {
  Tensors tensors;
  for (const TensorUse& tensor : call.tensors) {
    if (tensor.*use && is_scannable(tensor)) tensors.push_back(&tensor);
  }
  return tensors;
}

Oddities union_of(const std::vector<Oddities>& found) {
  Oddities all = 0;
  for (const Oddities some : found) all |= some;
  return all;
}

// A running mean, or an output that beta blends, is read only to be updated, and cannot spoil another output.
bool may_reach(const Call& call, const TensorUse* input, const TensorUse* output) {
  return !input->is_written || input == output || call.operation.starts_with("graph");
}

// NaN if there is any, as that is what the user has seen.
Oddities worst_of(Oddities kinds) { return (kinds & kNan) != 0 ? kNan : kinds; }
const char* name_of(Oddities kinds) { return kinds == kNan ? "NaN" : "infinity"; }

// Judges one call, an output at a time.
struct Judgement {
  void add(const Call& call, Watch::Tainted output, const Tensors& inputs,
           const std::vector<Oddities>& in_inputs) {
    if (output.kinds == 0) return;
    const Oddities harmless = call.takes_masks ? kMinusInfinity : 0;
    Oddities masks = 0;
    std::vector<Watch::Tainted> causes;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!may_reach(call, inputs[i], output.tensor)) continue;
      masks |= in_inputs[i] & kMinusInfinity;
      const Oddities arrived = worst_of(in_inputs[i] & ~harmless);
      if (arrived != 0) causes.push_back({inputs[i], arrived});
    }
    std::stable_partition(causes.begin(), causes.end(),
                          [](Watch::Tainted input) { return input.kinds == kNan; });
    const Oddities wrong = worst_of(output.kinds & ~masks);
    if (wrong == 0) return;
    spoilt.emplace_back(*output.tensor, output.kinds);
    arrivals.insert(arrivals.end(), causes.begin(), causes.end());
    if (!causes.empty() || (origin && (origin->kinds == kNan || wrong != kNan))) return;
    origin = {output.tensor, wrong};
    had_masks = masks != 0;
  }

  std::vector<std::pair<TensorUse, Oddities>> spoilt;
  std::vector<Watch::Tainted> arrivals;  // the inputs that explain some of those
  std::optional<Watch::Tainted> origin;  // one that no input explains
  bool had_masks = false;
};

}  // namespace

void Watch::before(Subject& subject) {
  if (subject.memory.is_capturing()) return;
  const std::vector<TensorUse>& tensors = subject.call.tensors;
  for (const TensorUse& input : tensors) {
    const auto overwrites = [&](const TensorUse& output) {
      return output.is_written && share_memory(input, output);
    };
    if (!input.is_read || std::ranges::none_of(tensors, overwrites)) continue;
    KeptInput& kept = subject.kept[&input];
    kept.copy = copy_unless_huge(subject.memory, input);
    if (!is_scannable(input)) continue;
    kept.oddities = kept.copy ? kept.copy->scan()
                              : union_of(subject.memory.scan({&input}).value_or(std::vector<Oddities>{}));
  }
}

std::string Watch::after(const Subject& subject) {
  {
    const std::scoped_lock lock(mutex_);
    file_.put_to_use();
  }
  if (subject.memory.is_capturing()) {
    step_aside("calls captured into a CUDA graph are not watched, nor are the graph's launches",
               has_said_capture_);
    return {};
  }
  const Tensors outputs = scannable(subject.call, &TensorUse::is_written);
  const Tensors inputs = scannable(subject.call, &TensorUse::is_read);
  const auto in_outputs = subject.memory.scan(outputs);
  const bool is_clean = in_outputs && union_of(*in_outputs) == 0;
  auto in_inputs = is_clean ? std::vector<Oddities>(inputs.size()) : subject.memory.scan(inputs);
  if (!in_outputs || !in_inputs) {
    step_aside("calls whose tensors cannot be read are not watched", has_said_unreadable_);
    return {};
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (const auto kept = subject.kept.find(inputs[i]); kept != subject.kept.end()) {
      (*in_inputs)[i] = kept->second.oddities;
    }
  }

  Judgement judged;
  for (std::size_t o = 0; o < outputs.size(); ++o)
    judged.add(subject.call, {outputs[o], (*in_outputs)[o]}, inputs, *in_inputs);
  const std::optional<Tainted>& origin = judged.origin;

  std::unique_lock lock(mutex_);
  const auto arrival =
      std::ranges::find_if(judged.arrivals, [&](Tainted input) { return is_news(subject.call, input); });
  last_spoilt_ = std::move(judged.spoilt);
  if (last_spoilt_.empty() || arrivals_.size() >= kMostRemembered) arrivals_.clear();
  const Kind kind = !origin ? Kind::arrived : origin->kinds == kNan ? Kind::made_nan : Kind::made_infinity;
  // Loss scaling makes infinities on purpose, and other code then makes NaN of them.
  const bool stops = stops_at_nan_ && kind == Kind::made_nan;
  if (!stops && !is_wanted(kind)) return {};
  lock.unlock();
  if (origin) {
    const std::string finding = report_origin(subject, *origin, judged.had_masks);
    return stops ? concat(kStoppedMark, finding) : "";
  }
  if (arrival != judged.arrivals.end()) report_arrival(subject, *arrival);
  return {};
}

bool Watch::is_wanted(Kind kind) const {
  return findings_told_[static_cast<std::size_t>(kind)] <= kMostFindingsTold ||
         (!file_.is_full() && (kind != Kind::arrived || arrivals_room_ > 0));
}

// Not if the call before wrote it so, nor if it has been reported and no call has been clean since.
bool Watch::is_news(const Call& call, Tainted input) {
  const auto is_source = [input](const auto& output) {
    return (output.second & input.kinds) != 0 && share_memory(output.first, *input.tensor);
  };
  const auto address = reinterpret_cast<std::uintptr_t>(input.tensor->address);
  return std::ranges::none_of(last_spoilt_, is_source) &&
         arrivals_.insert(hash_of(concat(call.label(), " ", address, " ", input.kinds))).second;
}

void Watch::report_arrival(const Subject& subject, Tainted input) {
  const std::optional<TensorCopy> copy = copy_input(subject, *input.tensor);
  publish(subject, Kind::arrived,
          concat("its input arrived already ", input.kinds == kNan ? "NaN" : "infinite",
                 ", so the cause lies before it"),
          {copy ? first_oddity_text(*copy, input.kinds) : "in " + input.tensor->name}, "");
}

std::string Watch::report_origin(const Subject& subject, Tainted output, bool had_masks) {
  const Call& call = subject.call;
  std::vector<TensorCopy> inputs;
  bool has_every_input = true;
  for (const TensorUse& tensor : call.tensors) {
    std::optional<TensorCopy> copy = tensor.is_read ? copy_input(subject, tensor) : std::nullopt;
    has_every_input &= copy || !tensor.is_read;
    if (copy) inputs.push_back(std::move(*copy));
  }
  const std::optional<TensorCopy> result = copy_unless_huge(subject.memory, *output.tensor);
  Explanation explanation =
      result ? explain(call, *result, output.kinds, inputs)
             : Explanation{{concat("in ", output.tensor->name, ", which is too large to search")}, ""};

  bool is_first = false;
  if (call.is_replayable) {
    const std::scoped_lock lock(mutex_);
    is_first =
        saved_problems_.size() < kMostRemembered && saved_problems_.insert(hash_of(call.problem())).second;
  }
  std::string saved;
  if (is_first) {
    std::string data = explanation.inline_data;
    if (data.empty() && has_every_input && store_.reserve(call)) data = store_.save(call, inputs);
    if (data.empty())
      explanation.lines.push_back(call.reads_history
                                      ? "its inputs were not saved, since it also depends on earlier calls"
                                      : concat("its inputs were not saved; see ", kFileCapVariable));
    saved = concat(call.problem(), saved_fields_of(call, subject.memory), data);
  }
  return publish(subject, output.kinds == kNan ? Kind::made_nan : Kind::made_infinity,
                 concat("made ", name_of(output.kinds), kOriginMark, had_masks ? " and -inf masks" : ""),
                 explanation.lines, saved);
}

std::string Watch::publish(const Subject& subject, Kind kind, const std::string& verdict,
                           const std::vector<std::string>& details, const std::string& saved_problem) {
  const std::string headline = concat(subject.number, ", served by ", subject.server, ": ", verdict);
  std::string comment = concat(kFindingMark, headline, "\n#   ", subject.call.label(), "\n");
  std::string message = concat("call ", headline, "\n  ", subject.call.label());
  for (const std::string& line : details) {
    comment += concat("#   ", line, "\n");
    message += concat("\n  ", line);
  }
  if (!saved_problem.empty()) comment += saved_problem + "\n";

  const std::scoped_lock lock(mutex_);
  if (kind != Kind::arrived) {
    if (file_.append(comment) && !saved_problem.empty())
      message += concat("\n  saved as a problem in ", file_.path());
  } else if (arrivals_room_ > 0) {
    arrivals_room_ -= std::ssize(comment);
    file_.append(arrivals_room_ > 0
                     ? comment
                     : concat("# inputs that arrived already: cut short at ", kFileCapVariable, " / 2\n"));
  }
  int& told = findings_told_[static_cast<std::size_t>(kind)];
  if (told < kMostFindingsTold) tell_user(message);
  if (told == kMostFindingsTold)
    tell_user(concat("further findings go only to ", file_.path(), ", if they are of that kind"));
  told = std::min(told, kMostFindingsTold) + 1;
  return message;
}

void Watch::step_aside(std::string_view reason, bool& has_said) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(has_said, true)) return;
  file_.append(concat("# ", reason, "\n"));
  tell_user(reason);
}

void Watch::note(std::string_view comment) {
  const std::scoped_lock lock(mutex_);
  file_.append(comment);
}

}  // namespace dnnshim::observe
