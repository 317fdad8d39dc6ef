taper_library(quantize USES ir options pt2 support PRIVATE taper_gap taper_npy taper_identify taper_ops taper_reference)
