add_executable(taper-runner main.cpp)
target_link_libraries(taper-runner PRIVATE taper_work)
