# The one instrumented build. It serves the C++ tests and the fuzzers, so it needs Clang.

if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  message(FATAL_ERROR "TAPER_SANITIZE needs Clang, for libFuzzer; tools/build sanitized chooses it")
endif()

set(CMAKE_CXX_FLAGS_RELEASE "-O0 -gline-tables-only")  # Instrumented code takes twice as long to optimise.
# The vptr and function checks need RTTI, which the freestanding parts do not have.
add_compile_options(-fsanitize=address,undefined -fno-sanitize=vptr,function -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
# These check an index into a span, which may be wrong and still lie inside the mapped file or the arena.
add_compile_definitions(_GLIBCXX_ASSERTIONS)

add_library(taper_fmt_for_clang STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt_for_clang.cpp)
link_libraries(taper_fmt_for_clang atomic)

# Gives the parts the counters that guide libFuzzer, and optimises those in which the fuzzers spend their time.
function(taper_instrument_for_fuzzing)
  set(hot base cortex_m_format cortex_m_kernels cortex_m_run cpu ir kernels npy pickle pte runtime support zip)
  set(cold backend_cpu emit etdump ethos_u identify import inspect neutron_board neutron_format neutron_host
           neutron_payload ops options partition passes pt2 qnn_format qnn_run reference session tensorrt_format tosa
           work xnnpack_compile xnnpack_format xnnpack_run)
  foreach(part IN LISTS hot cold)
    target_compile_options(taper_${part} PRIVATE -fsanitize=fuzzer-no-link $<$<IN_LIST:${part},${hot}>:-O1>
                           -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/tests/fuzz/not_counted.txt)
  endforeach()
  # The micro-kernels are the slowest to compile, and a file's contents do not steer them.
  file(GLOB micro_kernels ${PROJECT_SOURCE_DIR}/src/taper/cpu/simd/*.cpp)
  set_property(SOURCE ${micro_kernels} TARGET_DIRECTORY taper_cpu APPEND
               PROPERTY COMPILE_OPTIONS -O0 -fno-sanitize=fuzzer-no-link -Wno-unused-command-line-argument)
endfunction()
