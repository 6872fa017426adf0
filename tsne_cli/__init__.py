"""Fast t-SNE on the command line."""

__version__ = "0.1.0"
