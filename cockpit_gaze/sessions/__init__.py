"""Reads recorded sessions, as messages or as data frames. It loads neither OpenCV nor the networks."""
