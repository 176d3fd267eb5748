#include <nanobind/nanobind.h>

NB_MODULE(_mlir, module) { module.doc() = "Keel's native core."; }
