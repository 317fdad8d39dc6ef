# The libraries that users link: taper::runtime, taper::compiler and taper::c. The first two are each one archive of the
# parts' objects, so the parts stay a private matter and nothing is compiled twice.

# The parts that `roots` link, directly or not, and the outside libraries that those link.
function(_taper_closure roots parts_variable outside_variable)
  set(parts "")
  set(outside "")
  while(roots)
    list(POP_FRONT roots library)
    if(NOT library MATCHES "^taper_")
      list(APPEND outside ${library})
    elseif(NOT library IN_LIST parts)
      list(APPEND parts ${library})
      get_property(linked TARGET ${library} PROPERTY LINK_LIBRARIES)
      list(APPEND roots ${linked})
    endif()
  endwhile()
  list(REMOVE_DUPLICATES outside)
  set(${parts_variable} ${parts} PARENT_SCOPE)
  set(${outside_variable} ${outside} PARENT_SCOPE)
endfunction()

# Makes taper::NAME, in the file libtaper-NAME.
function(_taper_public_library name kind parts outside)
  set(target taper-${name})
  list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
  add_library(${target} ${kind} ${objects})
  add_library(taper::${name} ALIAS ${target})
  add_dependencies(${target} ${parts})
  target_link_libraries(${target} PRIVATE ${outside})
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/src>)
  set_target_properties(${target} PROPERTIES EXPORT_NAME ${name} LINKER_LANGUAGE CXX
                        ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endfunction()

_taper_closure(taper_c runtime_parts runtime_outside)
_taper_closure(taper_compiler compiler_parts compiler_outside)
if(taper_ir IN_LIST runtime_parts)
  message(FATAL_ERROR "the runtime must not link the compiler, and it links: ${runtime_parts}")
endif()
list(REMOVE_ITEM compiler_parts ${runtime_parts})

_taper_public_library(runtime STATIC "${runtime_parts}" "${runtime_outside}")
target_link_libraries(taper-runtime INTERFACE fmt::fmt)
target_compile_features(taper-runtime INTERFACE cxx_std_20)

_taper_public_library(compiler STATIC "${compiler_parts}" "${compiler_outside}")
target_link_libraries(taper-compiler PUBLIC taper-runtime)

# The C interface only grows, so its number stays 1.
_taper_public_library(c SHARED taper_c taper_session)
set(exports ${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_link_options(taper-c PRIVATE LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:--as-needed)
set_target_properties(taper-c PROPERTIES SOVERSION 1 LINK_DEPENDS ${exports})

# A project that is part of this build, such as an example, finds these targets with find_package(taper).
file(WRITE ${CMAKE_FIND_PACKAGE_REDIRECTS_DIR}/taper-config.cmake "")
