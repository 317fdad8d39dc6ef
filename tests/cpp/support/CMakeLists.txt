taper_test(support USES support)
