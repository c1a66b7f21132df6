"""From a statement and its evidence to a verdict, with a calibrated probability."""
