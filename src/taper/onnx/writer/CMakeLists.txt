taper_library(onnx_writer USES onnx_format ops PRIVATE taper_partition)
