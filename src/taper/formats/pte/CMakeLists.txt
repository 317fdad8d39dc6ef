taper_library(pte FREESTANDING USES base)
