taper_library(tosa_lowering USES ops partition passes quantize tosa)
