#include <algorithm>

#include "commands/commands.h"
#include "problems/parse.h"
#include "problems/source.h"
#include "support/embedded.h"

namespace dnnshim::harness {
namespace {

// The file lists every value, so that its reader can trust it without knowing our generator or referee.
constexpr std::int64_t kMostElements = 1 << 18;

std::string array_source(const std::string& name, const std::vector<double>& values) {
  std::string source = concat("static const double ", name, "[] = {");
  for (std::size_t i = 0; i < values.size(); ++i)
    source += concat(i % 5 == 0 ? "\n    " : " ", double_source(values[i]), ",");
  return source + "\n};\n";
}

std::string list_source(const Tensor& tensor, const Coordinates& numbers) {
  return concat("{", replace_all(joined(std::span(numbers).first(tensor.shape.rank)), "x", ", "), "}");
}

// From the order of indices to that of coordinates, the last dimension fastest.
std::vector<double> by_coordinates(const Tensor& tensor, const std::vector<double>& values) {
  std::vector<double> ordered(values.size());
  Tensor one_row = tensor;
  one_row.row_dimensions = ~0U;
  for (std::int64_t index = 0; index < tensor.elements(); ++index)
    ordered[one_row.index_of(tensor.coordinates_of(index))] = values[index];
  return ordered;
}

std::string repro_source(const Problem& problem) {
  std::string values;
  std::string tensors;
  std::string checks;
  for (int t = 0; t < std::ssize(problem.tensors); ++t) {
    const Tensor& tensor = problem.tensors[t];
    const std::string& name = tensor.name;
    std::vector<double> numbers(tensor.elements());
    if (tensor.is_input) {
      problem.data[t].read(0, numbers);
      values += array_source(name + "_values", by_coordinates(tensor, numbers));
    }
    tensors += concat("  Tensor<", cuda_type_source(tensor.type), "> ", name, "_tensor(",
                      cudnn_type_source(tensor.type), ", ", list_source(tensor, tensor.shape.dims), ", ",
                      list_source(tensor, tensor.strides), ", ", tensor.misalignment, ", ",
                      tensor.is_input ? name + "_values" : "nullptr",
                      ");\n  [[maybe_unused]] cudnnTensorDescriptor_t ", name, "_desc = ", name,
                      "_tensor.descriptor;\n  void* ", name, " = ", name, "_tensor.data();\n");
    if (!tensor.is_output) continue;
    std::vector<Expected> expected(tensor.elements());
    problem.referee()->expect(t, 0, expected);
    for (const auto& [suffix, field] :
         {std::pair{"_expected", &Expected::value}, std::pair{"_tolerance", &Expected::tolerance}}) {
      for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = expected[i].*field;
      values += array_source(name + suffix, by_coordinates(tensor, numbers));
    }
    checks += concat("  right &= ", name, "_tensor.check(\"", name, "\", ", name, "_expected, ", name,
                     std::ranges::max(expected, {}, &Expected::chance_of_zero).chance_of_zero > 0
                         ? "_tolerance, true);\n"
                         : "_tolerance);\n");
  }
  std::string source = replace_all(std::string(embedded_file("repro.cu.in")), "@PROBLEM@", problem.text);
  source = replace_all(source, "@TENSORS@\n", tensors);
  source = replace_all(source, "@CALL@", "  " + problem.call_source());
  source = replace_all(source, "@CHECKS@\n", checks);
  return replace_all(source, "@VALUES@\n", values);
}

// Its first line is the problem.
bool is_repro(std::string_view start) {
  return start.starts_with("// ") &&
         start.substr(start.find('\n') + 1).starts_with("//\n// Written by `dnnshim repro`.");
}

}  // namespace

ExitStatus repro(const ReproOptions& options) {
  const std::string& output = options.output;
  check_replaceable(output, is_repro);
  const ProblemPointer problem = parse_problem(join(options.problem, " "));
  if (problem->is_misuse()) throw Error("repro writes only valid calls; take misuse= out");
  std::int64_t largest = 0;
  for (const Tensor& tensor : problem->tensors) largest = std::max(largest, tensor.elements());
  if (largest > kMostElements) {
    throw Error("the file would list ", largest, " values a tensor, and the limit is ", kMostElements,
                "; cut the problem down first with dnnshim diff --shrink");
  }
  write_file(output, repro_source(*problem));
  say_written(output, concat("Wrote ", output, ". Build and run it with: nvcc ", shell_word(output),
                             " -lcudnn -o repro && ./repro"));
  return kSame;
}

}  // namespace dnnshim::harness
