"""Several inputs at once: joins by id, sample sheets, and files stacked for a joint map."""
