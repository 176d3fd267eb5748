// The methods that Keel adds to upstream's classes.

#pragma once

#include <nanobind/nanobind.h>

namespace keel {

/// Calls the rest in order.
void bindExtras(nanobind::module_ &ir);

void bindBulkEdits();
void bindInlining();
void bindFolding();
void bindOpInterfaces(nanobind::module_ &ir);
void bindModuleMerge();
void bindDisplay();
void bindReprs(nanobind::module_ &ir);
void bindPickling();

} // namespace keel
