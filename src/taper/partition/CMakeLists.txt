taper_library(partition USES ir passes PRIVATE taper_ops)
