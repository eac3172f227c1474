"""Times ommat against its peers. bench/run starts it, and bench/README.md gives the method."""
