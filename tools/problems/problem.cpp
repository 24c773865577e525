#include "problems/problem.h"

#include "replay/saved_inputs.h"
#include "support/error.h"

namespace dnnshim::harness {

const Operation* operation_of(std::string_view problem) {
  const std::string_view name = problem.substr(0, problem.find(' '));
  for (const Operation& operation : operations()) {
    if (operation.name == name) return &operation;
  }
  return nullptr;
}

const Operation& operation_named(const std::string& name) {
  if (const Operation* operation = operation_of(name)) return *operation;
  Words names;
  for (const Operation& operation : operations()) names.push_back(operation.name);
  throw Error(unknown_word("operation", name, names));
}

Fields default_fields(const Operation& operation) {
  Fields fields{operation.name, {}};
  for (const Key& key : operation.keys) fields.values[key.name] = key.fallback;
  return fields;
}

ProblemPointer make_problem(const Fields& fields) {
  const Operation& operation = operation_named(fields.operation);
  std::string text = operation.name;
  for (const Key& key : operation.keys) {
    const std::string& value = fields[key.name];
    if (key.always_shown && value.empty()) throw Error(key.name, " is missing, as in dims=1x10x1x1");
    if (key.always_shown || value != key.fallback) text += concat(" ", key.name, "=", value);
  }
  std::unique_ptr<Problem> problem = operation.make(fields);
  problem->fields = fields;
  problem->text = text;
  use_saved_inputs(*problem);
  return problem;
}

}  // namespace dnnshim::harness
