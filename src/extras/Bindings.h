// The methods that Keel adds to upstream's classes.

#pragma once

#include <nanobind/nanobind.h>

namespace keel {

void bindBulkEdits();
void bindDisplay();
void bindModuleMerge();
void bindPickling();
void bindReprs(nanobind::module_ &ir);

} // namespace keel
