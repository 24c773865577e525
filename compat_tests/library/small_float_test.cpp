#include "core/small_float.h"

#include "support/catch.h"

namespace dnnshim {
namespace {

TEST_CASE("Small floats have the standard encodings") {
  CHECK(Half(1.0).bits == 0x3c00);
  CHECK(Half(-65504.0).bits == 0xfbff);
  CHECK(Half(0x1p-24).bits == 1);
  CHECK(Half(65519.99).bits == 0x7bff);
  CHECK(Half(65520.0).bits == 0x7c00);
  CHECK(Half(1e300).bits == 0x7c00);
  CHECK(Half(-1e-300).bits == 0x8000);
  CHECK(std::isnan(static_cast<float>(Half(std::nan("")))));
  CHECK(BFloat16(-2.0).bits == 0xc000);
  CHECK(BFloat16(0x1p-133).bits == 1);
  CHECK(BFloat16(std::numeric_limits<float>::max()).bits == 0x7f80);
  CHECK(std::isnan(static_cast<float>(BFloat16::from_bits(0x7f81))));
}

TEMPLATE_TEST_CASE("Every value survives, and every midpoint rounds to even", "", Half, BFloat16) {
  const std::uint16_t largest = TestType(HUGE_VAL).bits - 1;
  for (std::uint16_t low = 0; low < largest; ++low) {
    const std::uint16_t high = low + 1;
    const auto value = static_cast<double>(TestType::from_bits(low));
    const double middle = (value + static_cast<double>(TestType::from_bits(high))) / 2;
    REQUIRE(TestType(-value).bits == (low | 0x8000));
    REQUIRE(TestType(std::nextafter(middle, 0)).bits == low);
    REQUIRE(TestType(middle).bits == (low % 2 == 0 ? low : high));
    REQUIRE(TestType(std::nextafter(middle, HUGE_VAL)).bits == high);
  }
}

}  // namespace
}  // namespace dnnshim
