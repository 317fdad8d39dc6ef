taper_library(session USES support PRIVATE taper_runtime taper_cpu taper_identify)
