#include "support/spooled_set.h"

#include <algorithm>
#include <map>

namespace dnnshim::harness {
namespace {

constexpr std::size_t kTextsSortedAtOnce = 2048;

std::uint32_t hash_of_text(const std::string& text) {
  return static_cast<std::uint32_t>(std::hash<std::string>()(text));
}

}  // namespace

std::optional<std::size_t> SpooledSet::place_of(const std::string& text) const {
  const Slot slot = probe(text).first;
  return slot.count == 0 ? std::nullopt : std::optional<std::size_t>(slot.count - 1);
}

bool SpooledSet::insert(const std::string& text) {
  const auto [slot, number] = probe(text);
  if (slot.count != 0) return false;
  texts_.push_back(text);
  slots_.write(number * sizeof slot, to_bytes(Slot{hash_of_text(text), static_cast<std::uint32_t>(size())}));
  if (2 * size() > slot_count_) grow();
  return true;
}

// Sorts short runs in memory, and merges them.
void SpooledSet::for_each_sorted(const std::function<void(const std::string&, std::size_t)>& visit) const {
  SpooledList<std::size_t> runs;
  std::map<std::string, std::size_t> heads;  // the next text of each run, and where it is in `runs`
  for (std::size_t first = 0; first < size(); first += kTextsSortedAtOnce) {
    std::map<std::string, std::size_t> run;
    for (std::size_t place = first; place < std::min(first + kTextsSortedAtOnce, size()); ++place)
      run[texts_[place]] = place;
    for (const auto& entry : run) runs.push_back(entry.second);
    heads[run.begin()->first] = first;
  }
  while (!heads.empty()) {
    const auto head = heads.extract(heads.begin());
    visit(head.key(), runs[head.mapped()]);
    if (const std::size_t next = head.mapped() + 1; next % kTextsSortedAtOnce != 0 && next < size())
      heads[texts_[runs[next]]] = next;
  }
}

std::pair<SpooledSet::Slot, std::size_t> SpooledSet::probe(std::uint32_t hash,
                                                           const std::function<bool(Slot)>& matches) const {
  for (std::size_t number = hash % slot_count_;; number = (number + 1) % slot_count_) {
    const auto slot = from_bytes<Slot>(slots_.read(number * sizeof(Slot), sizeof(Slot)));
    if (slot.count == 0 || (slot.hash == hash && matches(slot))) return {slot, number};
  }
}

std::pair<SpooledSet::Slot, std::size_t> SpooledSet::probe(const std::string& text) const {
  return probe(hash_of_text(text), [&](Slot slot) { return texts_[slot.count - 1] == text; });
}

void SpooledSet::grow() {
  slot_count_ *= 4;
  std::exchange(slots_, {}).for_each_block([&](std::string_view block) {
    for (; !block.empty(); block.remove_prefix(sizeof(Slot))) {
      const auto slot = from_bytes<Slot>(block);
      if (slot.count == 0) continue;
      slots_.write(probe(slot.hash, [](Slot) { return false; }).second * sizeof slot, to_bytes(slot));
    }
  });
}

}  // namespace dnnshim::harness
