taper_library(base FREESTANDING)
target_sources(taper_base PRIVATE status/message.cpp status/$<IF:$<PLATFORM_ID:Generic>,compact,full>.cpp)
