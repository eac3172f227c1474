"""The Python package: its cost over the C library, and its small ops against PyTorch's."""
