#pragma once

#include <string>
#include <string_view>

#include "observe/call.h"

namespace dnnshim::observe {

// Writes a call as a problem string of the harness, field by field. Positions count from the handle, which is
// 0. The first thing that no problem string can express makes finish() false, and the steps after it
// harmless.
class ProblemWriter {
 public:
  ProblemWriter(const Invocation& invocation, Call& call, std::string_view operation);

  bool ok() const { return ok_; }
  void require(bool condition) { ok_ = ok_ && condition; }

  // The main input comes first. Its data follows its descriptor, unless `data` gives another position.
  void input(const char* name, std::size_t descriptor, std::size_t data = 0);
  void output(const char* name, std::size_t descriptor, std::size_t data = 0);
  void updated(const char* name, std::size_t descriptor, std::size_t data = 0);

  // One that no descriptor describes. Its name, address and use must be filled in.
  void add(TensorUse tensor);

  // An empty one, if there is none of this name.
  TensorUse& tensor(std::string_view name);

  // The tensors so far have the type and the dimensions of the first.
  void require_alike();

  // Tensors that are added after this have no keys for their place.
  void end_placed_tensors() { placed_ = call_.tensors.size(); }

  // Nothing is written for a value that equals its fallback.
  void field(std::string_view key, std::string_view value, std::string_view fallback = "");
  void word(std::string_view key, std::string_view names, int value,
            std::string_view fallback = "");  // a|b|c
  void number(std::string_view key, double value, double fallback);

  // Reads an argument such as alpha, in the type that goes with the first tensor.
  double scalar(std::string_view key, std::size_t position, double fallback);
  double scalar(std::string_view key, std::size_t position, double fallback, cudnnDataType_t type);

  // type, dims and layout of the first tensor, then the strides and offset of each but `except`.
  void place(std::string_view except = "");

  // The same, then alpha and beta, and inplace if `output` lies on `input`.
  void place_and_blend(std::string_view output, std::size_t alpha, std::size_t beta,
                       std::string_view input = "");

  bool finish();

 private:
  void read(const char* name, std::size_t descriptor, std::size_t data, bool is_read, bool is_written);

  const Invocation& invocation_;
  Call& call_;
  TensorUse nothing_;
  std::size_t placed_ = SIZE_MAX;
  bool ok_ = true;
};

}  // namespace dnnshim::observe
