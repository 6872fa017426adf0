"""What each command does, callable with no terminal."""
