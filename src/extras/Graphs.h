// IR as graphs in Graphviz's DOT language.

#pragma once

#include "lifetime/Refs.h"

#include <string>

namespace keel {

/// A node for each block, and an edge for each successor.
std::string controlFlowGraph(const RegionRef &region);
/// A node for each argument and op, and an edge for each use.
std::string dataFlowGraph(const BlockRef &block);

} // namespace keel
