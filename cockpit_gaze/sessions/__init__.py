"""Reads recorded sessions, as messages or data frames, and exports them. It loads neither OpenCV nor the networks."""
