taper_library(gap USES support)
