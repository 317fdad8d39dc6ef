taper_library(arm_host USES runtime PRIVATE taper_arm_tools taper_ethos_u taper_npy taper_tosa)
