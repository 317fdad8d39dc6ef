taper_library(work USES measure session PRIVATE taper_pte)
