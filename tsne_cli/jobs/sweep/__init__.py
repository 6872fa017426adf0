"""`tsne sweep`: one input under several settings, from one search for neighbours."""
