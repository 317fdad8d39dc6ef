taper_test(neutron USES neutron_board neutron_host neutron_format support)
