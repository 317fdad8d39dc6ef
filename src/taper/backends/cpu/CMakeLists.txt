taper_library(backend_cpu USES ops PRIVATE taper_cpu)
