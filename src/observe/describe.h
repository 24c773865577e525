#pragma once

#include <span>

#include "core/argument.h"
#include "observe/subject.h"

namespace dnnshim::observe {

// By the subject's decoder, or else from the words that the API table has for its parameters.
Call describe(const Subject& subject, std::span<const ParameterKind> kinds, const Invocation& invocation);

}  // namespace dnnshim::observe
