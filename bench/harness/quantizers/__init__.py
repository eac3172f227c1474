"""Makes the peers' int8 models, a module each."""
