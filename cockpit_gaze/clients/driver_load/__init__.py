"""A driver's cognitive load and attention, from gaze and vehicle signals. This is the client of `load monitor`."""

from cockpit_gaze.clients.driver_load.client import LoadClient
from cockpit_gaze.clients.driver_load.reading import Alert, Attention, Load, Reading

__all__ = ["Alert", "Attention", "Load", "LoadClient", "Reading"]
