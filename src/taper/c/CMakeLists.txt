taper_library(c PRIVATE taper_session)
set_source_files_properties(taper.cpp PROPERTIES COMPILE_DEFINITIONS TAPER_VERSION="${PROJECT_VERSION}")
