# The outside libraries of a runtime-only build. It takes them as headers from the building machine, so that a cross
# build needs nothing but the compiler.

taper_borrow_headers(flatbuffers fmt protozero xxhash.h)
add_compile_definitions(XXH_INLINE_ALL TAPER_NO_DEFLATE)

add_library(taper_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_from_headers.cpp)
add_library(fmt::fmt ALIAS taper_fmt)

# The last two serve only the reading of archives, which is left out.
foreach(library IN ITEMS PkgConfig::xxhash PkgConfig::libdeflate simdjson::simdjson)
  add_library(${library} INTERFACE IMPORTED)
endforeach()
