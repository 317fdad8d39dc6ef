# The extension, and what else the wheel carries. Only scikit-build-core builds this folder.

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_native NB_DOMAIN taper NB_SUPPRESS_WARNINGS PROTECT_STACK conversions.cpp module.cpp)
get_target_property(nanobind_library _native LINK_LIBRARIES)
target_compile_options(${nanobind_library} PRIVATE -w)  # Its warnings are not ours to fix.
target_link_libraries(_native PRIVATE taper_commands taper_identify)
target_compile_definitions(_native PRIVATE TAPER_VERSION="${PROJECT_VERSION}")
# Another extension may carry other versions of the same libraries.
target_link_options(_native PRIVATE LINKER:--exclude-libs,ALL)

set_target_properties(_native taper PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS _native taper taper-runner DESTINATION taper COMPONENT python)
install(FILES ${PROJECT_SOURCE_DIR}/python/_taper_command.py DESTINATION . COMPONENT python)

# Debian has no static simdjson.
get_target_property(simdjson_type simdjson::simdjson TYPE)
if(simdjson_type STREQUAL SHARED_LIBRARY)
  install(PROGRAMS $<TARGET_FILE:simdjson::simdjson> RENAME $<TARGET_SONAME_FILE_NAME:simdjson::simdjson>
          DESTINATION taper COMPONENT python)
endif()

function(taper_carry_licence library file)
  if(EXISTS ${file})
    file(REAL_PATH ${file} file)
    install(FILES ${file} RENAME ${library} DESTINATION ${SKBUILD_METADATA_DIR}/licenses/third-party COMPONENT python)
  else()
    message(WARNING "There is no ${file}. Add the licence of ${library} to the wheel before you pass it on.")
  endif()
endfunction()

foreach(library IN ITEMS deflate flatbuffers fmt protozero simdjson xxhash)
  taper_carry_licence(${library} /usr/share/doc/lib${library}-dev/copyright)
endforeach()
file(GLOB nanobind_licence ${nanobind_DIR}/../../nanobind-*.dist-info/licenses/LICENSE)
taper_carry_licence(nanobind "${nanobind_licence}")
# nanobind's hash map has its licence only at the top of its header.
file(READ ${nanobind_DIR}/../ext/robin_map/include/tsl/robin_map.h header)
string(FIND "${header}" "#ifndef" length)
string(SUBSTRING "${header}" 0 ${length} licence)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/robin-map "${licence}")
taper_carry_licence(robin-map ${CMAKE_CURRENT_BINARY_DIR}/robin-map)
