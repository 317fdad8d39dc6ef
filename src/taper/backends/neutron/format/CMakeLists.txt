taper_library(neutron_format USES support PRIVATE taper_pte)
