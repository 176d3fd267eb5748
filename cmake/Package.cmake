# The build tree holds the whole importable package under KEEL_PACKAGE_DIR: links to python/mlir, and
# beside them whatever is compiled or generated. A wheel is a copy of that folder.

set(KEEL_PACKAGE_DIR "${PROJECT_BINARY_DIR}/python/mlir")

# Links every file below `source` into `destination`, a folder of the package.
function(keel_stage_files source destination)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "PATTERNS")
  list(TRANSFORM arg_PATTERNS PREPEND "${source}/")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE "${source}" ${arg_PATTERNS})
  foreach(file IN LISTS files)
    set(link "${KEEL_PACKAGE_DIR}/${destination}/${file}")
    cmake_path(GET link PARENT_PATH folder)
    file(MAKE_DIRECTORY "${folder}")
    file(CREATE_LINK "${source}/${file}" "${link}" SYMBOLIC)
  endforeach()
endfunction()

file(GLOB_RECURSE staged "${KEEL_PACKAGE_DIR}/*")
foreach(file IN LISTS staged)
  if(IS_SYMLINK "${file}" AND NOT EXISTS "${file}")
    file(REMOVE "${file}")
  endif()
endforeach()

keel_stage_files("${PROJECT_SOURCE_DIR}/python/mlir" . PATTERNS *.py *.pyi py.typed)

install(CODE "
  file(GLOB_RECURSE files RELATIVE \"${KEEL_PACKAGE_DIR}\" \"${KEEL_PACKAGE_DIR}/*\")
  list(FILTER files EXCLUDE REGEX __pycache__)
  foreach(file IN LISTS files)
    set(copy \"\${CMAKE_INSTALL_PREFIX}/mlir/\${file}\")
    get_filename_component(folder \"\${copy}\" DIRECTORY)
    file(MAKE_DIRECTORY \"\${folder}\")
    file(COPY_FILE \"${KEEL_PACKAGE_DIR}/\${file}\" \"\${copy}\")
  endforeach()")
