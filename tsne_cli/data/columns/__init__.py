"""From a table to a dataset: which columns and rows play which part."""
