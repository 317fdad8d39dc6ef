# AddressSanitizer replaces the heap that the first test counts, and cannot run beside ThreadSanitizer.
if(TAPER_SANITIZE)
  return()
endif()

taper_test(leaks USES c test_programs)

# The threads' tests under ThreadSanitizer. Only the code that threads share, or that touches what they share, is
# compiled again. The linker prefers these objects, and takes the rest from the ordinary libraries.
set(patterns
  backends/xnnpack/run/loader.cpp cpu/*.cpp cpu/simd/scalar.cpp cpu/steps/*.cpp kernels/kernel.cpp kernels/drivers/*.cpp
  kernels/registry/*.cpp runtime/*.cpp session/bound_method.cpp session/session.cpp support/heap_allocator.cpp)
list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/src/taper/)
file(GLOB instrumented CONFIGURE_DEPENDS ${patterns})
add_executable(races_test ../session/threads_test.cpp ${instrumented})
target_link_libraries(races_test PRIVATE taper_test_programs taper_session taper_runtime GTest::gtest_main)
add_dependencies(races_test taper_session)
target_compile_options(races_test PRIVATE -O0 -fsanitize=thread)
target_link_options(races_test PRIVATE -fsanitize=thread)
set_target_properties(races_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests EXPORT_COMPILE_COMMANDS OFF)

# GCC 12's sanitizer cannot start under the wide address randomization of newer kernels. A container may forbid this.
execute_process(COMMAND setarch --addr-no-randomize true RESULT_VARIABLE refused OUTPUT_QUIET ERROR_QUIET)
if(NOT refused)
  set(launcher setarch --addr-no-randomize)
endif()
add_test(NAME races COMMAND ${launcher} $<TARGET_FILE:races_test>)
add_test(NAME races_are_seen
         COMMAND ${launcher} $<TARGET_FILE:races_test> --gtest_also_run_disabled_tests --gtest_filter=*.DISABLED_*)
set_tests_properties(races races_are_seen PROPERTIES ENVIRONMENT "TAPER_MAX_ISA=scalar;TSAN_OPTIONS=halt_on_error=1")
set_tests_properties(races_are_seen PROPERTIES PASS_REGULAR_EXPRESSION "ThreadSanitizer: data race")
