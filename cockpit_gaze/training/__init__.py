"""Data sets, networks, training and export. Needs the `train` extra; nothing that serves imports it."""
