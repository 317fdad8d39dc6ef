taper_library(support USES base PRIVATE PkgConfig::xxhash)
target_link_libraries(taper_support PUBLIC fmt::fmt)
