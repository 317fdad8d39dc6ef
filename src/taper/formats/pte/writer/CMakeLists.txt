taper_library(pte_writer USES support PRIVATE taper_pte)
