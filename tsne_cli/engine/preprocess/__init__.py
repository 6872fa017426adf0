"""What happens to rows before distances are measured: the metric, centring, PCA and batches."""
