taper_library(tensorrt_compile USES options partition passes PRIVATE taper_onnx_writer taper_tensorrt_format taper_sdk)

# The builder's script becomes a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS build_engine.py)
file(READ build_engine.py script)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/taper/backends/tensorrt/build_engine.inc
     CONTENT "R\"script(@script@)script\"\n" @ONLY)
