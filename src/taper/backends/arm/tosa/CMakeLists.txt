taper_library(tosa USES support PRIVATE taper_pte)
