"""Rendered pilots in a rig, with exact truth. Needs the `train` extra and OpenGL 3.3."""
