#include "forward/library_file.h"

#include <sys/stat.h>

#include <cstdint>

#include "core/read_file.h"
#include "core/scalar.h"

namespace dnnshim::forward {

bool is_regular_file(const std::string& path) {
  struct stat facts {};
  return stat(path.c_str(), &facts) == 0 && S_ISREG(facts.st_mode);
}

// Our exports are exactly cuDNN's, so only our text gives us away.
bool is_dnnshim(const std::string& path) { return file_contains(path, "DNNSHIM_BACKEND"); }

std::vector<std::string> cached_libraries(const std::string& cache_path) {
  constexpr std::string_view kMagic = "glibc-ld.so.cache1.1";
  constexpr std::size_t kHeaderBytes = 48;
  struct Entry {
    std::uint32_t flags, name, path, os_version;
    std::uint64_t hardware;
  };

  // Before glibc 2.32, a table in an older format comes first.
  const std::string file = read_regular_file(cache_path);
  const std::size_t start = file.find(kMagic);
  if (start == std::string_view::npos || file.size() - start < kHeaderBytes) return {};
  const std::string_view cache = std::string_view(file).substr(start);
  const auto text_at = [cache](std::size_t at) {
    return at < cache.size() ? cache.substr(at, cache.find('\0', at) - at) : std::string_view();
  };

  std::vector<std::string> paths;
  const std::size_t count = load_unaligned<std::uint32_t>(cache.data() + kMagic.size());
  for (std::size_t i = 0; i < count && kHeaderBytes + (i + 1) * sizeof(Entry) <= cache.size(); ++i) {
    const auto entry = load_unaligned<Entry>(cache.data() + kHeaderBytes + i * sizeof(Entry));
    if (text_at(entry.name) == kSoname) paths.emplace_back(text_at(entry.path));
  }
  return paths;
}

}  // namespace dnnshim::forward
