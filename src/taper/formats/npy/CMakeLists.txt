taper_library(npy USES support PRIVATE taper_zip)
