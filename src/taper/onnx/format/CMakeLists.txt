taper_library(onnx_format USES support)
target_include_directories(taper_onnx_format SYSTEM PRIVATE ${TAPER_PROTOZERO})
