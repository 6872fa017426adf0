"""What sets each group of rows apart: its columns, its words and its most typical rows."""
