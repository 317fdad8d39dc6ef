# How a folder becomes a library or a test program.

# Adds each folder below `root` that has a CMakeLists.txt.
function(taper_add_parts root)
  file(GLOB_RECURSE lists CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${root}/*/CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    if(TAPER_RUNTIME_ONLY AND NOT folder MATCHES "/runner$")
      add_subdirectory(${folder} EXCLUDE_FROM_ALL)  # Built only if the runner uses it.
    else()
      add_subdirectory(${folder})
    endif()
  endforeach()
endfunction()

# Lets a cross build include these of the building machine's headers, and no others.
function(taper_borrow_headers)
  set(headers ${PROJECT_BINARY_DIR}/outside)
  file(MAKE_DIRECTORY ${headers})
  foreach(name IN LISTS ARGN)
    find_path(TAPER_FOLDER_OF_${name} ${name} PATHS /usr/include /usr/local/include REQUIRED NO_CMAKE_FIND_ROOT_PATH)
    file(CREATE_LINK ${TAPER_FOLDER_OF_${name}}/${name} ${headers}/${name} SYMBOLIC)
  endforeach()
  include_directories(SYSTEM ${headers})
endfunction()

# taper_library(NAME [FREESTANDING] [FOLDERS sub...] [USES part...] [PRIVATE library...])
# Makes taper_NAME from the sources and FlatBuffers schemas of this folder and the listed ones below it.
# `x.fbs` becomes "taper/wire/x_generated.h". A freestanding part has no exceptions and no RTTI.
function(taper_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "FREESTANDING" "" "FOLDERS;USES;PRIVATE")
  set(target taper_${name})
  add_library(${target} STATIC)
  foreach(folder IN ITEMS . ${arg_FOLDERS})
    file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
    file(GLOB schemas CONFIGURE_DEPENDS ${folder}/*.fbs)
    target_sources(${target} PRIVATE ${sources})
    foreach(schema IN LISTS schemas)
      _taper_add_schema(${target} ${schema})
    endforeach()
  endforeach()
  target_include_directories(${target} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  list(TRANSFORM arg_USES PREPEND taper_)
  target_link_libraries(${target} PUBLIC ${arg_USES} PRIVATE ${arg_PRIVATE})
  if(arg_FREESTANDING)
    target_compile_options(${target} PRIVATE -fno-exceptions -fno-rtti)
  endif()
endfunction()

function(_taper_add_schema target schema)
  cmake_path(GET schema STEM stem)
  set(root ${PROJECT_BINARY_DIR}/generated)
  set(header ${root}/taper/wire/${stem}_generated.h)
  add_custom_command(OUTPUT ${header} DEPENDS ${schema} VERBATIM
    COMMAND ${TAPER_FLATC} --cpp --scoped-enums --no-warnings -o ${root}/taper/wire ${schema})
  # A target of its own, so that making the header does not wait for the libraries that this one uses.
  add_custom_target(taper_schema_${stem} DEPENDS ${header})
  add_dependencies(${target} taper_schema_${stem})
  target_include_directories(${target} SYSTEM PUBLIC ${root})
endfunction()

# taper_test(NAME USES part...): one GoogleTest program from the sources of this folder.
function(taper_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "USES")
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  list(TRANSFORM arg_USES PREPEND taper_)
  target_link_libraries(${name}_test PRIVATE ${arg_USES} GTest::gtest_main)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/cpp)
  # Test code takes longer to optimise than to run, unless it runs in an emulator.
  target_compile_options(${name}_test PRIVATE $<IF:$<BOOL:${CMAKE_CROSSCOMPILING}>,-O1,-O0>)
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  add_test(NAME ${name} COMMAND ${name}_test)
  if(NOT TARGET cpp_tests)
    add_custom_target(cpp_tests)
  endif()
  add_dependencies(cpp_tests ${name}_test)
endfunction()
