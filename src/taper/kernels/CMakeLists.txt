taper_library(kernels FREESTANDING FOLDERS drivers USES base)
