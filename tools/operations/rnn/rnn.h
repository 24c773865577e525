#pragma once

#include "operations/common/scripted_problem.h"
#include "operations/common/shared_judgement.h"
#include "ops/rnn/problem.h"

namespace dnnshim::harness::rnn_family {

class Judgement;

// A backward problem first makes the calls before it, so that each library fills its own reserve space.
class RnnProblem final : public ScriptedProblem {
 public:
  RnnProblem(const Fields& given, rnn::Pass pass);

  std::unique_ptr<Referee> referee() const override;
  std::string_view plan() const override;

  bool is_forward() const { return call.pass <= rnn::Pass::training; }

  // The number of multiply-adds in the forward pass.
  double products() const;

  // What the factors of products may be rounded to, beyond the tensors' type.
  double factor_epsilon() const;
  double sum_epsilon() const;

  rnn::Problem call;
  std::vector<int> lengths;

 private:
  void read_network();
  Tensor sequences(const char* name, int width) const;
  void add_states(const char* key, const char* h, const char* c, bool are_outputs);
  void add_weights();
  void describe_network(Script& script) const;
  void describe_tensors(Script& script) const;
  void write(Script& script) const override;

  SharedJudgement<Judgement> judgement_;
};

void draw_rnn(Random& random, std::int64_t elements, Fields& fields);

}  // namespace dnnshim::harness::rnn_family
