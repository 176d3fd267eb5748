// The methods that Keel adds to upstream's classes.

#pragma once

namespace keel {

void bindBulkEdits();
void bindDisplay();
void bindModuleMerge();
void bindPickling();

} // namespace keel
