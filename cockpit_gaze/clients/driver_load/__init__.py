"""A driver's cognitive load and attention, from gaze and vehicle signals. This is the client of `load monitor`."""

from cockpit_gaze.clients.driver_load.client import Alert, AttentionState, Load, LoadClient, LoadReading

__all__ = ["Alert", "AttentionState", "Load", "LoadClient", "LoadReading"]
