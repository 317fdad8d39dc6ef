taper_library(etdump USES support PRIVATE taper_pte)
