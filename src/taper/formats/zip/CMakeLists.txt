taper_library(zip USES support PRIVATE PkgConfig::minizip PkgConfig::libdeflate)
