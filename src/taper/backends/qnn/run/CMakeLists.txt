taper_library(qnn_run USES runtime support PRIVATE taper_onnx_format taper_qnn_provider ${CMAKE_DL_LIBS})
