"""Naming, checking and writing what a command makes."""
