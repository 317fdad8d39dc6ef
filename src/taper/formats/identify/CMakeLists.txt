taper_library(identify USES support PRIVATE taper_npy taper_zip)
