taper_library(qnn_provider USES onnx_host qnn_format PRIVATE taper_sdk ${CMAKE_DL_LIBS})
