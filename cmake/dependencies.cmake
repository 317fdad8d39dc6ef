# The outside libraries, all from the system's packages.

find_package(simdjson REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
find_path(TAPER_PROTOZERO protozero/pbf_writer.hpp REQUIRED)

if(SKBUILD)
  include(${CMAKE_CURRENT_LIST_DIR}/wheel_dependencies.cmake)
else()
  find_package(fmt REQUIRED)
endif()
