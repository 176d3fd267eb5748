// Within Keel, dlopen ignores RTLD_GLOBAL.

#pragma once

namespace keel {

/// The one way round that, for a loaded library whose symbols another counts on finding.
void makeSymbolsGlobal(const char *path);

} // namespace keel
