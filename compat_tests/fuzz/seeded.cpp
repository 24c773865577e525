// Usage: fuzz_seeded [INPUTS [SEED]]
// A short, repeatable run of the fuzz targets that needs no clang. It changes the seeds blindly.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <random>

#include "fuzz/targets.h"

namespace {

constexpr std::array kNumbers{
    "0",     "1",          "-1",         "65536",       "1073741824",          "1e308",
    "46341", "2147483647", "2147483648", "-2147483647", "9223372036854775807", "nan"};
constexpr std::string_view kMarks = "{}[],=x$#/:;\\\"\n -";

std::string mutated(const std::vector<std::string>& seeds, std::mt19937& random) {
  std::string text = seeds[random() % seeds.size()];
  for (auto changes = 1 + random() % 3; changes > 0; --changes) {
    const std::size_t at = random() % (text.size() + 1);
    const std::string& other = seeds[random() % seeds.size()];
    const std::size_t number = std::min(text.find_first_of("0123456789", at), text.size());
    const std::size_t field = std::min(other.find(' ', random() % other.size()), other.size());
    switch (random() % 10) {
      case 0: text.erase(at, random() % 8); break;
      case 1: text.insert(at, 1, kMarks[random() % kMarks.size()]); break;
      case 2: text.insert(at, 1, static_cast<char>(random())); break;
      case 3: text += other.substr(field, other.find(' ', field + 1) - field); break;
      default:
        text.replace(number, text.find_first_not_of("0123456789", number) - number,
                     kNumbers[random() % kNumbers.size()]);
    }
  }
  return text;
}

}  // namespace

int main(int count, char** arguments) {
  const long inputs = count > 1 ? std::atol(arguments[1]) : 4000;
  std::mt19937 random(count > 2 ? std::atol(arguments[2]) : 1);
  for (const dnnshim::fuzz::Target& target : dnnshim::fuzz::targets()) {
    const std::vector<std::string> seeds = target.seeds();
    long taken = 0;
    for (long i = 0; i < inputs; ++i) {
      const std::string input = mutated(seeds, random);
      try {
        taken += target.read(input) ? 1 : 0;
      } catch (const std::exception& error) {
        std::printf("%s\non the input\n%s\n", error.what(), input.c_str());
        return 1;
      }
    }
    std::printf("%s: %ld of %ld inputs were taken\n", target.name.data(), taken, inputs);
    if (taken < inputs / 20 || taken == inputs) return 1;  // it would be testing little
  }
}
