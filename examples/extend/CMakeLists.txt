cmake_minimum_required(VERSION 3.16)
project(extend LANGUAGES CXX)

find_package(taper REQUIRED COMPONENTS runtime compiler)

add_executable(compile_extended compile_extended.cpp kernel.cpp)
target_link_libraries(compile_extended PRIVATE taper::compiler)

# What ships needs only the kernel.
add_executable(run_extended run_extended.cpp kernel.cpp)
target_link_libraries(run_extended PRIVATE taper::runtime)
