"""Measures a rig: its cameras from a board, its screens and lamps through a mirror, and its origin from the seat."""
