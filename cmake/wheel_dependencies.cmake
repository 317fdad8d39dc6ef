# A wheel, and the runner that it pushes to a device, must work where these libraries are not installed. Only what is
# linked changes, so that the objects are those of any other build.

foreach(library IN ITEMS libdeflate xxhash)
  find_library(TAPER_STATIC_${library} lib${${library}_LIBRARIES}.a HINTS ${${library}_LIBRARY_DIRS} REQUIRED)
  set_target_properties(PkgConfig::${library} PROPERTIES INTERFACE_LINK_LIBRARIES ${TAPER_STATIC_${library}})
endforeach()

# Debian has no static fmt. Its headers hold all of it.
find_path(TAPER_FMT fmt/format-inl.h REQUIRED)
add_library(taper_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_from_headers.cpp)
target_compile_definitions(taper_fmt PUBLIC FMT_SHARED)
target_include_directories(taper_fmt SYSTEM PUBLIC ${TAPER_FMT})
add_library(fmt::fmt ALIAS taper_fmt)
