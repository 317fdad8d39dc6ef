"""What the tests of the Neutron back end share."""
