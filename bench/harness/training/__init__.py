"""Times a training step, or a Hessian-vector product, against PyTorch's."""
