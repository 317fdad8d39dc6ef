taper_library(onnx_host USES support PRIVATE taper_onnx_format taper_sdk ${CMAKE_DL_LIBS})
