taper_test(inspect USES compiler import ops)
target_compile_definitions(inspect_test PRIVATE TAPER_NETWORKS="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_options(inspect_test PRIVATE -Wno-shadow)  # Faults are written in the vocabulary of the operators.
