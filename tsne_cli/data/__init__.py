"""From a user's data to features for the engine, and from the map back to a file.

Importing it costs NumPy only: each format's library is imported when it is needed.
"""
