taper_library(ethos_u FREESTANDING USES runtime)
