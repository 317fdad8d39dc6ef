taper_library(commands USES compiler device pt2 PRIVATE taper_identify taper_import taper_npy taper_pte taper_tensorrt_run)
