taper_test(formats USES identify npy pickle pt2 zip)
target_compile_definitions(formats_test PRIVATE TAPER_EXAMPLE="${PROJECT_SOURCE_DIR}/examples/digits.pt2")
