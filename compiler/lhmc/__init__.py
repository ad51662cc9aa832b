"""lhmc: a GitOps compiler for data-platform scheduling."""

__version__ = "0.1.0"
