"""Whole jobs on a model and a data set, with the arguments of the ommat command's flags."""
