taper_library(xnnpack_format USES support PRIVATE taper_pte)
