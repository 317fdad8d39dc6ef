# Runs at install time. Copies the headers that docs/libraries.md names, and all that they include, from `sources` to
# `destination`.

file(GLOB pending RELATIVE ${sources} ${sources}/taper/ops/core/*.h)
list(APPEND pending
  taper/c/taper.h
  taper/compiler/compiler.h
  taper/ir/graph.h
  taper/kernels/drivers/arguments.h
  taper/kernels/registry/registry.h
  taper/ops/custom.h
  taper/ops/operand.h
  taper/passes/rewrite.h
  taper/session/session.h
  taper/support/error.h
  taper/support/output_file.h)

cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_PREFIX OUTPUT_VARIABLE prefix)
cmake_path(ABSOLUTE_PATH destination BASE_DIRECTORY ${prefix})
while(pending)
  list(POP_FRONT pending header)
  if(seen_${header})
    continue()
  endif()
  set(seen_${header} TRUE)
  cmake_path(GET header PARENT_PATH folder)
  file(INSTALL ${sources}/${header} DESTINATION ${destination}/${folder})
  file(STRINGS ${sources}/${header} includes REGEX "^#include \"")
  list(TRANSFORM includes REPLACE "^#include \"([^\"]+)\".*" "\\1")
  list(APPEND pending ${includes})
endwhile()
