"""Pipelines as the data loaders of other frameworks.

Each of `pytorch`, `paddle`, `mxnet` and `tf` imports its framework, so none is imported here.
"""
