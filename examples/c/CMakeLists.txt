cmake_minimum_required(VERSION 3.16)
project(from_c LANGUAGES C)

find_package(taper REQUIRED COMPONENTS c)

add_executable(run_from_c run_from_c.c)
target_link_libraries(run_from_c PRIVATE taper::c)
