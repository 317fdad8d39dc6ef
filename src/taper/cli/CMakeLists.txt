file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(taper ${sources})
target_link_libraries(taper PRIVATE taper_compiler taper_cpu taper_device taper_identify taper_import taper_npy taper_options taper_pt2 taper_session
                      taper_tensorrt_run taper_sdk)
add_dependencies(taper taper-runner)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS TAPER_VERSION="${PROJECT_VERSION}")
