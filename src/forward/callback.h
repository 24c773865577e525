#pragma once

namespace dnnshim::forward {

// Gives the program's callback to the real library, if there are both.
void pass_on_listener();

}  // namespace dnnshim::forward
