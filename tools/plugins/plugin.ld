/* The dynamic loader does not find the static constructors under this name. Keel runs them, where a
   fatal error of LLVM's can become an exception. */
SECTIONS {
  .keel_constructors : ALIGN(8) {
    keelConstructors = .;
    KEEP(*(SORT_BY_INIT_PRIORITY(.init_array.*)))
    KEEP(*(.init_array))
    keelConstructorsEnd = .;
  }
} INSERT BEFORE .dynamic;

/* Everything else is local, so that neither another LLVM nor another plug-in can take its place. */
VERSION {
  {
    global: mlirGet*PluginInfo; keelConstructors*; keelKinds_*;
    local: *;
  };
}
