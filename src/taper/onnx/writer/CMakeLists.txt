taper_library(onnx_writer USES onnx_format ops)
