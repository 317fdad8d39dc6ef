taper_library(xnnpack_run USES cpu PRIVATE taper_xnnpack_format)
