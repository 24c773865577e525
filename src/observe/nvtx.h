#pragma once

// Ranges for Nsight Systems. NVTX is all headers, and does nothing unless a profiler is attached.
#if DNNSHIM_HAS_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace dnnshim::observe {
inline void begin_range(const char* name) { nvtxRangePushA(name); }
inline void end_range() { nvtxRangePop(); }
}  // namespace dnnshim::observe

#else

namespace dnnshim::observe {
inline void begin_range(const char* /*name*/) {}
inline void end_range() {}
}  // namespace dnnshim::observe

#endif
