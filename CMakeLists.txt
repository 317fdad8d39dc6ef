cmake_minimum_required(VERSION 3.25)
project(taper VERSION 0.1.0 LANGUAGES CXX)

option(TAPER_BUILD_TESTS "Build the C++ tests" OFF)
option(TAPER_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TAPER_WARNINGS_AS_ERRORS "Stop at a compiler warning" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/targets.cmake)

taper_add_parts(src/taper)
if(TAPER_BUILD_TESTS)
  enable_testing()
  find_package(GTest REQUIRED)
  taper_add_parts(tests/cpp)
  taper_add_parts(examples)
endif()
