"""The `tsne` command: Click and rich. The only package that spells a flag."""
