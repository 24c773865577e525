#include "comparison/deliberate.h"
#include "core/integer_math.h"
#include "operations/common/lengths.h"
#include "operations/ctc/ctc.h"
#include "ops/ctc/fields.h"
#include "ops/ctc/plan.h"
#include "support/error.h"

namespace dnnshim::harness::ctc_family {

CtcProblem::CtcProblem(const Fields& given) : ScriptedProblem(given) {
  const Tensor x = tensor_from(given, "x", kVectorRows);
  if (x.shape.rank != 3 || x.shape.dims[2] < 2)
    throw Error("dims must be frames x batch x classes, with a class besides the blank");
  if (given.count("longest") > INT32_MAX) throw Error("longest must fit an int");
  const Tensor dx = tensor_from(given, "dx", kVectorRows);
  call = {.type = x.type,
          .frames = static_cast<int>(x.shape.dims[0]),
          .batch = static_cast<int>(x.shape.dims[1]),
          .classes = static_cast<int>(x.shape.dims[2]),
          .max_label_length = static_cast<int>(given.count("longest")),
          .takes_logits = given["norm"] == "softmax",
          .skips_impossible = given["impossible"] == "skip",
          .are_labels_on_host = given["api"] == "host",
          .x = {x.strides[0], x.strides[1], x.strides[2]},
          .dx = {dx.strides[0], dx.strides[1], dx.strides[2]}};
  choose_labels();

  if (call.takes_logits || given["data"].starts_with("row:")) {
    add_input(x, given["data"]);
  } else {
    add_input(x, Data::Pattern::probabilities);
  }
  add_output(tensor_from(given, "costs", kVectorRows, {1, 1, call.batch}, x.type));
  if (given["gradient"] == "yes") add_output(dx, call.skips_impossible);
  if (call.are_labels_on_host) return;
  add_input(tensor_of_ints(given, "labels", labels), bytes_of_ints(labels));
  add_input(tensor_of_ints(given, "label_lengths", label_lengths), bytes_of_ints(label_lengths));
  add_input(tensor_of_ints(given, "input_lengths", input_lengths), bytes_of_ints(input_lengths));
}

void CtcProblem::choose_labels() {
  Random random(hash(fields.count("seed"), call.classes));
  input_lengths = repeated_list(fields, "frames", call.batch, call.frames, call.frames);
  label_lengths = repeated_list(fields, "labels", call.batch,
                                call.are_labels_on_host ? INT32_MAX : call.max_label_length, 0);
  std::int64_t total = 0;
  for (int n = 0; n < call.batch; ++n) {
    const std::int64_t most = std::min<std::int64_t>(call.max_label_length, ceil_div(input_lengths[n], 3));
    if (fields["labels"].empty()) label_lengths[n] = static_cast<int>(random.between((most + 1) / 2, most));
    starts_.push_back(std::exchange(total, total + label_lengths[n]));
  }
  labels = repeated_list(fields, "targets", total, call.classes - 1, 0);
  for (std::size_t i = 0; fields["targets"].empty() && i < labels.size(); ++i)
    labels[i] =
        i > 0 && random.percent(10) ? labels[i - 1] : static_cast<int>(random.between(1, call.classes - 1));
  if (!call.are_labels_on_host) return;
  call.max_label_length = std::ranges::max(label_lengths);
  call.host_labels = total;
}

std::string_view CtcProblem::plan() const { return ctc::make_plan(call).name(); }

void CtcProblem::write(Script& script) const {
  script.object("ctc", "CTCLoss");
  script.data_type("compute", call.type);
  script.enumerator("algo", "CUDNN_CTC_LOSS_ALGO_", "DETERMINISTIC NON_DETERMINISTIC");
  script.enumerator("norm", "CUDNN_LOSS_NORMALIZATION_", "NONE SOFTMAX");
  script.enumerator("impossible", "CUDNN_CTC_", "ZERO_OOB_GRADIENTS SKIP_OOB_GRADIENTS");
  script.integer("longest", call.max_label_length);
  script.setup(DNNSHIM_API(cudnnSetCTCLossDescriptor_v9), "ctc compute norm impossible longest");
  script.engine.may_vary = fields["algo"] == "nondeterministic";
  script.buffer("workspace");
  if (number_of("dx") < 0) script.absent("dx dx_desc");
  const std::string bytes = fields["misuse"] == "small_workspace" ? "8" : "workspace_bytes";
  if (!call.are_labels_on_host) {
    for (const char* name : {"labels", "label_lengths", "input_lengths"}) script.cast(name, "const int*");
    script.setup(DNNSHIM_API(cudnnGetCTCLossWorkspaceSize_v8),
                 "handle algo ctc x_desc dx_desc &workspace_bytes");
    return script.call(DNNSHIM_API(cudnnCTCLoss_v8),
                       concat("handle algo ctc x_desc x labels label_lengths input_lengths costs dx_desc dx ",
                              bytes, " workspace"));
  }
  script.integers("labels", labels.empty() ? Integers{0} : Integers(labels.begin(), labels.end()));
  script.integers("label_lengths", {label_lengths.begin(), label_lengths.end()});
  script.integers("input_lengths", {input_lengths.begin(), input_lengths.end()});
  script.setup(DNNSHIM_API(cudnnGetCTCLossWorkspaceSize),
               "handle x_desc dx_desc labels label_lengths input_lengths algo ctc &workspace_bytes");
  script.call(
      DNNSHIM_API(cudnnCTCLoss),
      concat("handle x_desc x labels label_lengths input_lengths costs dx_desc dx algo ctc workspace ",
             bytes));
}

namespace {

void draw_ctc(Random& random, std::int64_t elements, Fields& fields) {
  auto& values = fields.values;
  const std::int64_t classes = 1 + draw_size(random, std::min<std::int64_t>(elements, 8000));
  const std::int64_t frames = draw_size(random, std::clamp<std::int64_t>(elements / classes, 4, 2000));
  const std::int64_t batch =
      std::clamp<std::int64_t>(elements / frames / (classes + frames), 1, 300) + random.between(0, 2);
  values["dims"] = concat(frames, "x", batch, "x", classes);
  values["type"] = random.percent(10) ? "f64" : "f32";
  values["api"] = random.pick({"host", "device"});
  values["algo"] = random.pick({"deterministic", "nondeterministic"});
  values["norm"] = random.pick({"softmax", "softmax", "none"});
  values["impossible"] = random.pick({"zero", "skip"});
  values["gradient"] = random.percent(90) ? "yes" : "no";
  values["data"] = random.pick({"unit", "normal", "normal", "wide", "offset", "ties", "ramp"});
  Integers frame_counts;
  Integers label_counts;
  for (std::int64_t n = 0; n < std::min<std::int64_t>(batch, 6); ++n) {
    frame_counts.push_back(random.percent(40) ? frames : random.between(1, frames));
    label_counts.push_back(random.between(0, std::min<std::int64_t>(frame_counts.back(), 255)));
  }
  if (random.percent(50)) values["frames"] = joined(frame_counts);
  if (random.percent(60)) values["labels"] = joined(label_counts);
  if (random.percent(20)) draw_placement(random, {"x", "dx"}, fields);
}

const Deliberate kRows[] = {
    {"ctc-past-the-end", "the gradient past the end of a short sequence is left unwritten",
     Covers::some_or_unwritten, [](const Problem&) { return true; }, is_marked<kPastTheEnd>},
    {"ctc-wide-logits", "the loss is not finite once a label's probability underflows", Covers::some_elements,
     [](const Problem& p) { return p.fields["norm"] == "softmax"; },
     [](const Problem&, const Expected& e, double got) {
       return (e.marks & kUnderflows) != 0 && !std::isfinite(got);
     }},
};

}  // namespace

std::span<const Deliberate> differences() { return kRows; }

std::vector<Operation> operations() {
  const FieldList list = ctc::fields_of({});
  const Keys keys = keys_of(list, "null_ctc null_labels null_workspace small_workspace bad_algo",
                            {integers_key("targets")});
  // Random labels are too short for the second plan.
  return {{list.operation, keys, make_as<CtcProblem>, draw_ctc, 1, {std::string(ctc::kPlanNames[0])}}};
}

}  // namespace dnnshim::harness::ctc_family
