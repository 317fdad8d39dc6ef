taper_library(zip USES support PRIVATE PkgConfig::libdeflate)
