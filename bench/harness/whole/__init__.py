"""Every mode in turn, for one table of the ratios to the fastest peer."""
