taper_library(runtime FREESTANDING USES base kernels pte)
