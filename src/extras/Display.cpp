// How IR shows in notebooks and as graphs. mlir/_display.py highlights text and runs Graphviz.

#include "extras/Bindings.h"
#include "extras/Graphs.h"
#include "ir/Handles.h"

namespace keel {
namespace {

nb::object helper(const char *name) { return nb::module_::import_("mlir._display").attr(name); }

template <typename Handle, std::string (*graph)(const Handle &)>
void addGraph(Class cls, const char *doc) {
  cls.method(
         "to_dot", [](const Handle &self) { return Text{graph(self)}; }, doc)
      .method(
          "to_svg",
          [](const Handle &self)->Annotated<"str"> { return {helper("svg")(Text{graph(self)})}; },
          "The graph of to_dot() as SVG. Needs Graphviz's dot program.")
      .method(
          "_repr_svg_", [](const Handle &self)->Annotated<"str | None"> {
            return {helper("notebook_svg")(Text{graph(self)})};
          });
}

} // namespace

void bindDisplay() {
  for (PyTypeObject *cls : {classes.operationBase, classes.module})
    Class(cls).method(
        "_repr_html_", [](const OpOrModule &self)->Annotated<"str"> {
          return {helper("notebook_html")(AsOperation{self.op})};
        });
  addGraph<RegionRef, controlFlowGraph>(Class(classes.region),
                                        "The control-flow graph, in Graphviz's DOT language.");
  addGraph<BlockRef, dataFlowGraph>(Class(classes.block),
                                    "The data-flow graph, in Graphviz's DOT language.");
}

} // namespace keel
