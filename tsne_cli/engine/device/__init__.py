"""Twins of the kernels in PyTorch's tensor operations, and the checks that they are right."""
