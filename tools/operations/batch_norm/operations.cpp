#include "core/text.h"
#include "operations/batch_norm/problem.h"
#include "ops/batch_norm/fields.h"
#include "ops/batch_norm/plan/describe.h"

// The calls, the keys and the random draws.
namespace dnnshim::harness::batch_norm_family {

using batch_norm::Fusion;
using batch_norm::Pass;

void BatchNormProblem::write(Script& script) const {
  for (const std::string name :
       {"z", "dz", "bias", "running_mean", "running_variance", "mean", "inverse_deviation"}) {
    if (number_of(name) < 0) script.absent(concat(name, " ", name, "_desc"));
  }
  script.real("eps", fields["misuse"] == "negative_eps" ? -1e-9 : call.epsilon);
  script.real("factor", call.average_factor);
  if (call.pass == Pass::backward) {
    script.scalar("param_alpha", call.parameter_alpha);
    script.scalar("param_beta", call.parameter_beta);
  }
  script.absent("activation");
  if (call.fusion != Fusion::none) {
    script.object("activation", "Activation");
    script.enumerator("relu", "CUDNN_ACTIVATION_", "SIGMOID RELU", 1);
    script.enumerator("nan", "CUDNN_", "NOT_PROPAGATE_NAN", 0);
    script.real("unused", 0);
    script.setup(DNNSHIM_API(cudnnSetActivationDescriptor), "activation relu nan unused");
  }
  if (fields["api"] != "plain" && call.pass != Pass::inference) {
    script.buffer("workspace");
    script.buffer("reserve");
  }
  if (call.pass == Pass::backward && call.fusion == Fusion::add_relu) {
    script.real("one", 1);
    script.scalar("keep", 1);
    script.scalar("drop", 0);
    script.buffer("forward_workspace");
    script.buffer("forward_y", tensor("x").buffer_bytes());
    script.buffer("forward_mean", tensor("scale").buffer_bytes());
    script.buffer("forward_inverse", tensor("scale").buffer_bytes());
  }
  if (fields["api"] == "norm") return write_norm(script);
  script.enumerator("mode", "CUDNN_BATCHNORM_", "PER_ACTIVATION SPATIAL SPATIAL_PERSISTENT");
  fields["api"] == "ex" ? write_ex(script) : write_plain(script);
}

void BatchNormProblem::write_plain(Script& script) const {
  if (call.pass == Pass::inference) {
    script.call(DNNSHIM_API(cudnnBatchNormalizationForwardInference),
                "handle mode alpha beta x_desc x y_desc y scale_desc scale bias mean variance eps");
  } else if (call.pass == Pass::training) {
    script.call(DNNSHIM_API(cudnnBatchNormalizationForwardTraining),
                "handle mode alpha beta x_desc x y_desc y scale_desc scale bias factor running_mean "
                "running_variance eps mean inverse_deviation");
  } else {
    script.call(
        DNNSHIM_API(cudnnBatchNormalizationBackward),
        "handle mode alpha beta param_alpha param_beta x_desc x dy_desc dy dx_desc dx scale_desc scale "
        "dscale dbias eps mean inverse_deviation");
  }
}

void BatchNormProblem::write_ex(Script& script) const {
  const Api training = DNNSHIM_API(cudnnBatchNormalizationForwardTrainingEx);
  const Api training_size = DNNSHIM_API(cudnnGetBatchNormalizationForwardTrainingExWorkspaceSize);
  script.enumerator("ops", "CUDNN_BATCHNORM_OPS_", "BN BN_ACTIVATION BN_ADD_ACTIVATION",
                    static_cast<int>(call.fusion));
  script.setup(DNNSHIM_API(cudnnGetBatchNormalizationTrainingExReserveSpaceSize),
               "handle mode ops activation x_desc &reserve_bytes");
  if (call.pass == Pass::training) {
    script.setup(training_size,
                 "handle mode ops x_desc z_desc y_desc scale_desc activation &workspace_bytes");
    return script.call(training,
                       "handle mode ops alpha beta x_desc x z_desc z y_desc y scale_desc scale bias factor "
                       "running_mean running_variance eps mean inverse_deviation activation workspace "
                       "workspace_bytes reserve reserve_bytes");
  }
  script.setup(DNNSHIM_API(cudnnGetBatchNormalizationBackwardExWorkspaceSize),
               "handle mode ops x_desc null dy_desc dz_desc dx_desc scale_desc activation &workspace_bytes");
  if (call.fusion == Fusion::add_relu) {
    script.setup(training_size,
                 "handle mode ops x_desc x_desc x_desc scale_desc activation &forward_workspace_bytes");
    script.setup(
        training,
        "handle mode ops keep drop x_desc z x_desc z x_desc forward_y scale_desc zero zero one null null "
        "one forward_mean forward_inverse activation forward_workspace forward_workspace_bytes reserve "
        "reserve_bytes");
  }
  script.call(
      DNNSHIM_API(cudnnBatchNormalizationBackwardEx),
      "handle mode ops alpha beta param_alpha param_beta x_desc x null null dy_desc dy dz_desc dz dx_desc "
      "dx scale_desc scale bias dscale dbias eps mean inverse_deviation activation workspace "
      "workspace_bytes reserve reserve_bytes");
}

void BatchNormProblem::write_norm(Script& script) const {
  script.enumerator("mode", "CUDNN_NORM_", "PER_ACTIVATION PER_CHANNEL", static_cast<int>(call.mode));
  script.enumerator("algo", "CUDNN_NORM_ALGO_", "STANDARD PERSIST", fields["mode"] == "persistent" ? 1 : 0);
  script.enumerator("ops", "CUDNN_NORM_OPS_", "NORM NORM_ACTIVATION NORM_ADD_ACTIVATION",
                    static_cast<int>(call.fusion));
  script.integer("groups", fields["misuse"] == "two_groups" ? 2 : 1);
  if (call.pass == Pass::inference) {
    return script.call(
        DNNSHIM_API(cudnnNormalizationForwardInference),
        "handle mode ops algo alpha beta x_desc x scale_desc scale bias mean_desc mean variance "
        "z_desc z activation y_desc y eps groups");
  }
  const Api training = DNNSHIM_API(cudnnNormalizationForwardTraining);
  const Api training_size = DNNSHIM_API(cudnnGetNormalizationForwardTrainingWorkspaceSize);
  script.setup(DNNSHIM_API(cudnnGetNormalizationTrainingReserveSpaceSize),
               "handle mode ops algo activation x_desc &reserve_bytes groups");
  if (call.pass == Pass::training) {
    script.setup(
        training_size,
        "handle mode ops algo x_desc z_desc y_desc scale_desc activation scale_desc &workspace_bytes groups");
    return script.call(
        training,
        "handle mode ops algo alpha beta x_desc x scale_desc scale bias factor scale_desc "
        "running_mean running_variance eps mean inverse_deviation activation z_desc z y_desc y "
        "workspace workspace_bytes reserve reserve_bytes groups");
  }
  script.setup(DNNSHIM_API(cudnnGetNormalizationBackwardWorkspaceSize),
               "handle mode ops algo x_desc null dy_desc dz_desc dx_desc scale_desc activation scale_desc "
               "&workspace_bytes groups");
  if (call.fusion == Fusion::add_relu) {
    script.setup(training_size,
                 "handle mode ops algo x_desc x_desc x_desc scale_desc activation scale_desc "
                 "&forward_workspace_bytes groups");
    script.setup(training,
                 "handle mode ops algo keep drop x_desc z scale_desc zero zero one scale_desc null null one "
                 "forward_mean forward_inverse activation x_desc z x_desc forward_y forward_workspace "
                 "forward_workspace_bytes reserve reserve_bytes groups");
  }
  script.call(
      DNNSHIM_API(cudnnNormalizationBackward),
      "handle mode ops algo alpha beta param_alpha param_beta x_desc x null null dy_desc dy dz_desc dz "
      "dx_desc dx scale_desc scale bias dscale dbias eps scale_desc mean inverse_deviation activation "
      "workspace workspace_bytes reserve reserve_bytes groups");
}

namespace {

// The shape has rank 4 or 5, and is often a batch of planes like those of a network.
void draw_shape(Random& random, std::int64_t elements, Fields& fields) {
  Integers dims(4, 1);
  if (random.percent(50) || elements < 64) {
    do {
      draw_dims(random, elements, channel_dimensions(fields), fields);
      dims = integers_in(fields["dims"]);
    } while (dims.size() != 4 && dims.size() != 5);
    return;
  }
  const std::int64_t side = random.pick({1, 2, 4, 7, 7, 8, 13, 14, 14, 28, 32, 56, 112});
  if (side * side <= elements) dims[2] = dims[3] = side;
  const std::int64_t planes = elements / (dims[2] * dims[3]);
  dims[1] = draw_size(random, std::min<std::int64_t>(planes, 4096));
  if (dims[1] > 8 && random.percent(60)) dims[1] -= dims[1] % 8;
  dims[0] = planes / dims[1];
  fields.values["dims"] = joined(dims);
}

// cuDNN takes some addresses to be aligned, and ends the CUDA context if they are not. The suite
// batch-norm-unaligned has those problems.
bool faults_cudnn_unaligned(Pass pass, const Fields& fields) {
  if (pass == Pass::inference || fields["mode"] == "per_activation") return false;
  return size_of(fields.type("type")) == 2 || (fields["mode"] == "persistent" && fields["api"] != "plain");
}

template <Pass kPass>
void draw(Random& random, std::int64_t elements, Fields& fields) {
  auto& values = fields.values;
  values["mode"] =
      random.pick({"spatial", "spatial", "spatial", "persistent", "persistent", "per_activation"});
  values["api"] = random.pick({"plain", "plain", kPass == Pass::inference ? "plain" : "ex", "norm"});
  draw_type_and_layout(random, fields);
  if (random.percent(25)) values["layout"] = "nhwc";
  if (values["api"] != "plain" && random.percent(kPass == Pass::inference ? 20 : 45)) {
    values["fuse"] = random.pick({"relu", "add_relu"});
    if (random.percent(60)) values["mode"] = "persistent";
    if (random.percent(50)) values["layout"] = "nhwc";
  }
  if (random.percent(50))
    values["data"] =
        random.pick({"unit", "wide", "negative", "offset", "offset", "ramp", "ties", "spiked", "row:3/3/2"});
  draw_blend(random, fields);
  if (random.percent(20)) values["eps"] = random.pick({"0", "0.001", "1"});
  if (kPass != Pass::inference && random.percent(15)) values["saved"] = "no";
  if (kPass == Pass::training && random.percent(30)) {
    values["factor"] = random.pick({"0", "1", "0.5", "0.01"});
    values["running"] = random.pick({"yes", "yes", "yes", "no", "no", "mean", "variance", "nan"});
  }
  if (kPass == Pass::backward && random.percent(20)) {
    values["param_alpha"] = random.pick({"1", "2", "-0.75"});
    values["param_beta"] = random.pick({"0", "1", "0.5"});
  }
  if (kPass == Pass::backward && random.percent(10))
    values["dy.data"] = random.pick({"ties", "spiked", "negative"});

  Words names = draw_in_place(random, fields);
  if (values["fuse"] != "add_relu") std::erase(names, kPass == Pass::backward ? "dz" : "z");
  draw_shape(random, elements, fields);
  if (random.percent(60)) draw_placement(random, names, fields);
  if (!faults_cudnn_unaligned(kPass, fields)) {
    if (random.percent(15)) values["param_offset"] = random.pick({"1", "2", "3"});
    return;
  }
  for (const std::string& name : names) values[name + ".offset"] = "0";
}

template <Pass kPass>
Operation describe() {
  std::string misuses =
      "bad_mode bad_ops bad_algo two_groups negative_eps null_alpha null_beta null_scale null_bias null_mean "
      "null_activation ";
  misuses += kPass == Pass::inference ? "null_variance" : "null_inverse_deviation null_reserve";
  if (kPass == Pass::backward) misuses += " null_param_alpha null_param_beta null_dscale null_dbias";

  const FieldList list = batch_norm::fields_of({kPass});
  Keys own = {count_key("param_offset", 0)};
  if (kPass == Pass::backward) own.push_back({"dy.data", Key::Kind::data, "unit"});
  const Keys keys = keys_of(list, misuses, own);
  return {list.operation,
          keys,
          make_as<BatchNormProblem, kPass>,
          draw<kPass>,
          kPass == Pass::inference ? 1 : 2,
          words_of(batch_norm::all_plan_names())};
}

}  // namespace

std::vector<Operation> operations() {
  return {describe<Pass::inference>(), describe<Pass::training>(), describe<Pass::backward>()};
}

}  // namespace dnnshim::harness::batch_norm_family
