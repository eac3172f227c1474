"""Training on several ranks: against one rank, and against PyTorch's DistributedDataParallel."""
