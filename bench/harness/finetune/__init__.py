"""A whole fine-tuning run: `ommat train` against a PyTorch script with the same recipe."""
