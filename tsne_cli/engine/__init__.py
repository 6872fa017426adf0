"""t-SNE itself: arrays in, arrays out."""
