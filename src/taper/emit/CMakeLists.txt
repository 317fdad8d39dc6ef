taper_library(emit USES ir PRIVATE taper_ops taper_pte_writer)
