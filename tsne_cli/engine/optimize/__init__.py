"""From the start to a finished map, one step at a time."""
