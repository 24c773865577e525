#pragma once

#include <string>

#include "core/tensor_view.h"
#include "core/text.h"
#include "core/words.h"

namespace dnnshim::test {

// Writes a graph problem. Each call returns the number of its node, which is a tensor's uid too.
class GraphText {
 public:
  int node(const std::string& text) {
    nodes_.push_back(text);
    return static_cast<int>(nodes_.size()) - 1;
  }

  int tensor(const std::string& type, const Integers& dims, const std::string& more = "") {
    const Strides strides = packed_strides(shape_of(dims), is_channels_last);
    return node(concat("tensor(data_type=type:", type, ",dimensions=", joined(dims),
                       ",strides=", joined(std::span(strides).first(dims.size())),
                       ",unique_id=", nodes_.size(), ",byte_alignment=16", more, ")"));
  }
  int inner(const Integers& dims, const std::string& type = "f32") {
    return tensor(type, dims, ",is_virtual=bool:1");
  }

  int scalar(const std::string& value, std::size_t rank = 4) {
    scalars_.push_back(concat("t", nodes_.size(), ":", value));
    return tensor("f32", Integers(rank, 1), ",is_by_value=bool:1");
  }

  // These return y.
  int operation(const std::string& text, int y) {
    operations_.push_back(node("operation_" + text));
    return y;
  }
  int pointwise(const std::string& mode, int x, int b, int y) {
    const int settings = node(concat("pointwise(mode=pointwise:", mode, ",math_prec=type:f32)"));
    return operation(concat("pointwise(pw_descriptor=@", settings, ",xdesc=@", x,
                            b < 0 ? "" : concat(",bdesc=@", b), ",ydesc=@", y, ")"),
                     y);
  }
  int reduction(int kind, int x, int y) {
    const int settings = node(concat("reduction(operator=18:", kind, ",comp_type=type:f32)"));
    return operation(concat("reduction(desc=@", settings, ",xdesc=@", x, ",ydesc=@", y, ")"), y);
  }
  int matmul(int a, int b, int y) {
    const int settings = node("matmul(comp_type=type:f32)");
    return operation(concat("matmul(desc=@", settings, ",adesc=@", a, ",bdesc=@", b, ",cdesc=@", y, ")"), y);
  }

  std::string text() const {
    return concat("graph nodes=v1;", join(nodes_, ";"), ";operationgraph(ops=@", joined(operations_, '/'),
                  ",handle=handle)", scalars_.empty() ? "" : " scalars=", join(scalars_, ";"));
  }

  bool is_channels_last = false;

 private:
  Words nodes_;
  Words scalars_;
  Integers operations_;
};

}  // namespace dnnshim::test
