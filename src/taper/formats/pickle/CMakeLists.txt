taper_library(pickle USES support)
