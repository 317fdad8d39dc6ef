taper_library(arm_tools USES support PRIVATE taper_sdk)
