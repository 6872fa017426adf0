"""Putting the features on the scale that distances should be measured in."""
