taper_library(qnn_format USES support PRIVATE taper_pte)
