"""The trained networks that ship with the package, and the runtime that runs them."""

from cockpit_gaze.networks.runtime import Network, shipped

__all__ = ["Network", "shipped"]
