"""A module for each command: its options, its help, and the job that it starts."""
