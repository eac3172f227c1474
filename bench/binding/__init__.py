"""Just enough of libommat.so, through ctypes, for the benchmark and the oracle tests."""
