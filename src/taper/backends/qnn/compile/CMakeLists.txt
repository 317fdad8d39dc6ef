taper_library(qnn_compile USES options partition passes quantize
              PRIVATE taper_onnx_writer taper_qnn_provider taper_sdk simdjson::simdjson)
