taper_library(ir FOLDERS sizes text USES support)
