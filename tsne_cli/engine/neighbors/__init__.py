"""Each row's nearest neighbours."""
