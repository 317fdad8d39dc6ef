taper_library(measure USES session PRIVATE taper_cpu)
