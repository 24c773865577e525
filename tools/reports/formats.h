#pragma once

#include <string>
#include <string_view>

#include "reports/report.h"

// A report, as each kind of reader wants it.
namespace dnnshim::harness {

// Fits a screen, unless `every_finding`.
void write_summary(const Report& report, bool every_finding, const Sink& out);

void write_json(const Report& report, const Sink& out);
Report parse_report(std::string_view text, const std::string& name);

void write_junit(const Report& report, const Sink& out);
void write_html(const Report& report, const Sink& out);

}  // namespace dnnshim::harness
