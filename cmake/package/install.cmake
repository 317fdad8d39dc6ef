# What `cmake --install` gives: the components `program` and `libraries`. No installed file holds an absolute path.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS taper taper-runner COMPONENT program)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME libraries)
set(staging ${PROJECT_BINARY_DIR}/package)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/taper)

# One export for each, so that a user needs only the outside libraries of those that they ask for.
foreach(name IN ITEMS runtime compiler c)
  install(TARGETS taper-${name} EXPORT taper-${name} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT taper-${name} NAMESPACE taper:: FILE ${name}.cmake DESTINATION ${cmake_folder})
endforeach()
write_basic_package_version_file(${staging}/taper-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/taper-config.cmake ${staging}/taper-config-version.cmake
        DESTINATION ${cmake_folder})

function(_taper_pkg_config name description requires libraries)
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${folder} OUTPUT_VARIABLE to_headers)
  configure_file(${CMAKE_CURRENT_LIST_DIR}/taper.pc.in ${staging}/taper-${name}.pc @ONLY)
  install(FILES ${staging}/taper-${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
# A C compiler does not link these by itself.
set(standard_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER standard_libraries INCLUDE REGEX "^(stdc[+][+]|c[+][+]|m)$")
list(JOIN standard_libraries " -l" standard_libraries)
_taper_pkg_config(runtime "Runs .pte programs, from C++20 or C" "fmt libdeflate libxxhash"
                  "-pthread -ldl -l${standard_libraries}")
_taper_pkg_config(compiler "Compiles torch.export archives, from C++20" "taper-runtime simdjson" "")
_taper_pkg_config(c "Runs .pte programs, from C" "" "")

install(CODE "
  set(sources [[${PROJECT_SOURCE_DIR}/src]])
  set(destination [[${CMAKE_INSTALL_INCLUDEDIR}]])
  include([[${CMAKE_CURRENT_LIST_DIR}/install_headers.cmake]])")
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC)
