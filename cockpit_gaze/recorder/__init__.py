"""Writes what the service sees to folders that stay readable whenever the writing stops."""
