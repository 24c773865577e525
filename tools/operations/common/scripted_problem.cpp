#include "operations/common/scripted_problem.h"

#include "support/error.h"

namespace dnnshim::harness {

ScriptedProblem::ScriptedProblem(const Fields& given) { fields = given; }

Script ScriptedProblem::script() const {
  Script script(*this);
  for (const auto& [name, number] : in_place_) {
    script.tensor(tensors[number].name, number, false);
    script.tensor(name, number, true);
  }
  write(script);
  return script;
}

std::unique_ptr<Call> ScriptedProblem::bind(Library& library) const { return bind_script(script(), library); }

std::string ScriptedProblem::call_source() const { return script().source(); }

int ScriptedProblem::number_of(const std::string& name) const {
  for (int t = 0; t < std::ssize(tensors); ++t) {
    if (tensors[t].name == name) return t;
  }
  return in_place_.contains(name) ? in_place_.at(name) : -1;
}

void* ScriptedProblem::address_like(const std::string& name) const {
  const Tensor& named = tensor(name);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(buffer_start(number_of(name)) + named.first_offset() * size_of(named.type));
}

void ScriptedProblem::add_input(Tensor tensor, const std::string& pattern) {
  data.emplace_back(tensor, pattern, next_seed());
  tensors.emplace_back(std::move(tensor)).is_input = true;
}

void ScriptedProblem::add_input(Tensor tensor, Data::Pattern pattern) {
  data.emplace_back(tensor, pattern, next_seed());
  tensors.emplace_back(std::move(tensor)).is_input = true;
}

void ScriptedProblem::add_input(Tensor tensor, std::function<double(std::int64_t)> source) {
  data.emplace_back(tensor, std::move(source));
  tensors.emplace_back(std::move(tensor)).is_input = true;
}

void ScriptedProblem::add_output(Tensor tensor, bool is_read) {
  add_input(std::move(tensor), Data::Pattern::unit);
  tensors.back().is_input = is_read;
  tensors.back().is_output = true;
}

void ScriptedProblem::add_result(Tensor tensor, const std::string& input) {
  if (input.empty() || !fields.has("inplace") || fields["inplace"] != "yes")
    return add_output(std::move(tensor), fields.has("beta") && scalar_of(fields, "beta") != 0);
  if (!fields[tensor.name + ".strides"].empty() || tensor.misalignment != 0) {
    throw Error("with inplace=yes, ", tensor.name, " lies where ", input,
                " does, and takes no strides or offset");
  }
  const int number = number_of(input);
  if (tensors.at(number).shape != tensor.shape)
    throw Error("with inplace=yes, ", tensor.name, " must have the dimensions of ", input);
  tensors[number].is_output = true;
  in_place_[tensor.name] = number;
}

}  // namespace dnnshim::harness
