// Checks the section of a bytecode file that holds the ops, without building them.

#pragma once

#include "compat/bytecode/File.h"

namespace keel::bytecode {

/// Notes in `file` a count that exceeds what is there, a use-list order that does not fit its
/// value's uses, a successor that would outlive its block, or regions that nest too deeply.
void checkOps(File &file, unsigned maxRegionDepth);

} // namespace keel::bytecode
