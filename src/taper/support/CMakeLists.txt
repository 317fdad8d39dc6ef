taper_library(support USES base)
target_link_libraries(taper_support PUBLIC fmt::fmt)
