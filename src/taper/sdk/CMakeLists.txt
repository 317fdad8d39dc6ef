taper_library(sdk USES support)
