# One libFuzzer program for every reader. Only the sanitized build can link it; any other gives its sources to clang-tidy.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(taper-fuzz EXCLUDE_FROM_ALL ${sources})
find_library(TAPER_FLATBUFFERS_LIBRARY flatbuffers REQUIRED)
target_link_libraries(taper-fuzz PRIVATE taper_compiler taper_work ${TAPER_FLATBUFFERS_LIBRARY})
target_include_directories(taper-fuzz PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(taper-fuzz PRIVATE TAPER_SOURCES="${PROJECT_SOURCE_DIR}/src/taper")
target_link_options(taper-fuzz PRIVATE -fsanitize=fuzzer)
set_property(SOURCE mutate.cpp mutate_text.cpp PROPERTY COMPILE_OPTIONS -O1)
