"""P: how strongly each pair of rows attracts."""
