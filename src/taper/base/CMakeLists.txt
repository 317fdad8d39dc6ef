taper_library(base FREESTANDING)
