#include <algorithm>
#include <cmath>

#include "operations/attention/family.h"
#include "operations/common/keys.h"
#include "operations/graph/family.h"
#include "support/error.h"

namespace dnnshim::harness::attention_family {
namespace {

// Lengths, offsets and page tables are part of the graph's text.
constexpr std::int64_t kMostListed = 1 << 20;

constexpr double kVeryNegativeScore = -120;

std::string canonical_scale(const std::string& text) {
  return text == "auto" ? text : canonical_value(number_key("scale", 0), text);
}

// A short list repeats over the batch.
Integers lengths_in(const Fields& fields, const char* key, std::int64_t batch, std::int64_t most) {
  const Integers given = fields[key].empty() ? Integers{most} : integers_in(fields[key]);
  if (std::ssize(given) > batch) throw Error(key, " has ", given.size(), " lengths for a batch of ", batch);
  Integers lengths;
  for (std::int64_t b = 0; b < batch; ++b) {
    if (const std::int64_t length = lengths.emplace_back(given[b % given.size()]);
        length < 0 || length > most)
      throw Error(key, " holds ", length, "; the range is 0 to ", most);
  }
  return lengths;
}

// Nothing for a tensor that keeps the data that any graph gives it.
std::optional<Data> data_of(const Settings& settings, const Tensor& tensor, std::uint64_t seed) {
  const Data unit(tensor, Data::Pattern::unit, seed);
  const std::string& pattern = settings.fields["data"];
  const auto near = [&](double centre) {
    return Data(tensor, [=](std::int64_t index) { return centre + unit.at(index) / 8; });
  };
  // What a row's statistic would be if all its scores were 0.
  const double statistic = 0.7 * std::logb(static_cast<double>(settings.keys)) + 1;
  if (tensor.name == "slopes")
    return Data(tensor, [](std::int64_t head) { return std::ldexp(1, static_cast<int>(-1 - head % 8)); });
  if (pattern == "negative") {
    const double size =
        std::sqrt(std::abs(kVeryNegativeScore / settings.scale) / static_cast<double>(settings.width));
    if (tensor.name == "Q" || tensor.name == "K")
      return near(tensor.name == "Q" ? size : std::copysign(size, -settings.scale));
    if (tensor.name == "statistics") return near(kVeryNegativeScore + statistic);
  }
  if (pattern == "masked" && (tensor.name == "bias" || tensor.name == "statistics")) {
    const bool is_bias = tensor.name == "bias";
    return Data(
        tensor, [=, columns = tensor.shape.dims[3], rows = tensor.shape.dims[2], bias_rows = settings.bias[2],
                 others = is_bias ? unit : near(statistic)](std::int64_t index) {
          const bool is_masked =
              (bias_rows > 1 && index / columns % rows % 3 == 1) || (is_bias && index % columns % 5 == 3);
          return is_masked ? -HUGE_VAL : others.at(index);
        });
  }
  return std::nullopt;
}

std::unique_ptr<Problem> make(const Fields& fields) {
  const Settings settings(fields);
  Fields graph = default_fields(operation_named("graph"));
  for (const char* key : {"engine", "seed"}) graph.values[key] = fields[key];
  const std::map<std::int64_t, std::string> names = write_graph(settings, graph);
  std::unique_ptr<Problem> problem = graph_family::make_graph_problem(graph);
  for (std::size_t t = 0; t < problem->tensors.size(); ++t) {
    const std::int64_t uid = graph_family::job_of(*problem).uids[t];
    Tensor& tensor = problem->tensors[t];
    tensor.name = names.at(uid);
    if (tensor.type == fields.type("type")) tensor.misalignment = fields.count("offset");
    if (auto data = data_of(settings, tensor, hash(fields.count("seed"), uid)))
      problem->data[t] = std::move(*data);
  }
  return problem;
}

}  // namespace

Settings::Settings(const Fields& given)
    : fields(given), is_backward(given.operation == "attention_backward") {
  const Integers dims = integers_in(fields["dims"]);
  if (dims.size() != 4) throw Error("dims=", fields["dims"], " is not batch x heads x queries x width");
  batch = dims[0], heads = dims[1], queries = dims[2], width = dims[3];
  const auto size = [&](const char* key, std::int64_t usual) {
    if (fields.count(key) > INT32_MAX) throw Error(key, "=", fields[key], " is above ", INT32_MAX);
    return fields.count(key) == 0 ? usual : fields.count(key);
  };
  keys = size("keys", queries);
  key_heads = size("key_heads", heads);
  value_heads = size("value_heads", key_heads);
  value_width = size("value_width", width);
  if (heads % key_heads != 0 || heads % value_heads != 0)
    throw Error("key_heads and value_heads must divide the ", heads, " heads");
  const auto product = [](auto... sizes) { return (static_cast<double>(sizes) * ...); };
  if (product(batch, heads, std::max(queries, keys),
              std::max({std::min(queries, keys), width, value_width})) > 0x1p44)
    throw Error("the scores or a tensor would have over 2^44 elements");
  size("window", 0);
  if (fields.count("offset") > 64) throw Error("offset=", fields["offset"], " is above 64");
  scale = fields["scale"] == "auto" ? 1 / std::sqrt(static_cast<double>(width)) : fields.number("scale");
  if (const double dropout = fields.number("dropout"); dropout < 0 || dropout >= 1)
    throw Error("dropout=", fields["dropout"], " is not from 0 to below 1");

  const std::int64_t page_rows = is_backward ? 0 : size("page_rows", 0);
  if (page_rows > 0 || fields["layout"] == "ragged" ||
      !(fields["query_lengths"] + fields["key_lengths"]).empty()) {
    if (batch * (page_rows > 0 ? (keys + page_rows - 1) / page_rows : 1) > kMostListed)
      throw Error("there are over ", kMostListed, " lengths or pages");
    query_lengths = lengths_in(fields, "query_lengths", batch, queries);
    key_lengths = lengths_in(fields, "key_lengths", batch, keys);
  }

  bias = integers_in(fields["bias"]);
  if (!bias.empty()) {
    for (std::size_t d = 0; d < 3; ++d) {
      if (bias.size() != 3 || (bias[d] != 1 && bias[d] != dims[d]))
        throw Error("bias=", fields["bias"], " is not batch x heads x queries, with 1 for any of them");
    }
    bias.push_back(keys);
  } else if (fields["data"] == "masked" || (is_backward && is_set("dbias"))) {
    throw Error("data=masked and dbias=yes need a bias, as in bias=1x1x", queries);
  }
  if (fields["data"] == "negative" && scale == 0) throw Error("data=negative needs a scale other than 0");
}

std::vector<Operation> operations() {
  const auto flag = [](const char* name) { return word_key(name, "no yes"); };
  const auto keys_with = [&](const Keys& own) {
    Keys keys{shown(word_key("type", "bf16 f16")), dims_key(), word_key("layout", "bhsd bshd ragged")};
    for (const char* name : {"keys", "key_heads", "value_heads", "value_width"})
      keys.push_back(count_key(name, 0));
    keys.insert(keys.end(), {{"scale", Key::Kind::text, "auto", {}, false, canonical_scale},
                             word_key("causal", "no yes bottom_right"),
                             count_key("window", 0),
                             integers_key("query_lengths"),
                             integers_key("key_lengths"),
                             integers_key("bias"),
                             flag("alibi"),
                             number_key("dropout", 0)});
    keys.insert(keys.end(), own.begin(), own.end());
    keys.insert(keys.end(), {count_key("offset", 0), engine_key(), word_key("data", "unit negative masked"),
                             count_key("seed", 0)});
    read_with(canonical_engine, "engine", keys);
    return keys;
  };
  return {{"attention_forward",
           keys_with({flag("sinks"), count_key("page_rows", 0), word_key("statistics", "yes no")}),
           make,
           draw,
           1,
           {}},
          {"attention_backward", keys_with({flag("dbias")}), make, draw, 1, {}}};
}

}  // namespace dnnshim::harness::attention_family
