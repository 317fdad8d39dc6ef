taper_library(cpu USES base PRIVATE Threads::Threads)
