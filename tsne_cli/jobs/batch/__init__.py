"""`tsne batch`: every data file under some paths, apart or together."""
