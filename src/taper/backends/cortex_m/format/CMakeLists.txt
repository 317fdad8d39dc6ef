taper_library(cortex_m_format FREESTANDING USES base PRIVATE taper_pte)
