#pragma once

namespace dnnshim::harness {

// The hidden first argument that makes the program a worker.
inline constexpr const char* kWorkerArgument = "--internal-worker";

// Holds one library, and answers the requests of worker/protocol.h until the socket closes.
[[noreturn]] void serve();

}  // namespace dnnshim::harness
