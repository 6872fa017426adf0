"""Tables typed as text: their dialect, their layout, and how they spell numbers."""
