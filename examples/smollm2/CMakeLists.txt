cmake_minimum_required(VERSION 3.16)
project(smollm2 LANGUAGES CXX)

find_package(taper REQUIRED COMPONENTS runtime)

add_executable(generate generate.cpp)
target_link_libraries(generate PRIVATE taper::runtime)
