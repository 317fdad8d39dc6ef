# The build for a machine with no operating system: the freestanding parts, as the one archive lib/libtaper_firmware.a.

set(CMAKE_POSITION_INDEPENDENT_CODE OFF)
add_compile_options(-fno-threadsafe-statics -fno-use-cxa-atexit)
taper_borrow_headers(flatbuffers)
# FlatBuffers would otherwise include <locale>, for parsing that is never done.
add_compile_definitions(FLATBUFFERS_LOCALE_INDEPENDENT=0)
add_compile_definitions(TAPER_BARE_METAL)

add_library(taper_bare_metal STATIC)
set_target_properties(taper_bare_metal PROPERTIES
  OUTPUT_NAME taper_firmware LINKER_LANGUAGE CXX ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_include_directories(taper_bare_metal PUBLIC ${PROJECT_SOURCE_DIR}/src)

file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/taper/*/CMakeLists.txt)
foreach(list IN LISTS lists)
  file(READ ${list} text)
  if(text MATCHES "taper_library\\(([a-z0-9_]+) FREESTANDING")
    target_sources(taper_bare_metal PRIVATE $<TARGET_OBJECTS:taper_${CMAKE_MATCH_1}>)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endif()
endforeach()
# Compiled as one source each, these are smaller and quicker to build.
set_target_properties(taper_pte taper_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # With Helium on, the assembler of binutils 2.40 takes a conditional `vcvtne` for a vector instruction, and fails.
  set_source_files_properties(src/taper/kernels/resample.cpp TARGET_DIRECTORY taper_kernels
    PROPERTIES COMPILE_OPTIONS -fno-if-conversion2)
endif()
