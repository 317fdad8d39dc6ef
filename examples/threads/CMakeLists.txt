cmake_minimum_required(VERSION 3.16)
project(threads LANGUAGES CXX)

find_package(taper REQUIRED COMPONENTS runtime)

add_executable(serve serve.cpp)
target_link_libraries(serve PRIVATE taper::runtime)
