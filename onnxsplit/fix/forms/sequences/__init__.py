"""Say with tensors what a sequence says. A sequence goes with all its readers, or stays."""
