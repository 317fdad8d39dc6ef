"""What the tests of firmware share."""
