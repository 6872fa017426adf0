"""t-SNE itself: arrays in, arrays out. Start reading at `fit.py`."""
