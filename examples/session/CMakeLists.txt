cmake_minimum_required(VERSION 3.16)
project(session LANGUAGES CXX)

find_package(taper REQUIRED COMPONENTS runtime)

add_executable(run_session run_session.cpp)
target_link_libraries(run_session PRIVATE taper::runtime)
