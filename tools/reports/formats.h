#pragma once

#include <string>
#include <string_view>

#include "reports/report.h"

// A report, as each kind of reader wants it.
namespace dnnshim::harness {

// Fits a screen, unless `every_finding`.
std::string summary_text(const Report& report, bool every_finding);

std::string report_json(const Report& report);
Report parse_report(std::string_view text, const std::string& name);

std::string report_junit(const Report& report);
std::string report_html(const Report& report);

}  // namespace dnnshim::harness
