taper_library(neutron_payload FREESTANDING USES base)
