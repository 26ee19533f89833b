"""The trained networks that ship with the package, and the runtime that runs them."""

from cockpit_gaze.networks.runtime import BranchedNetwork, Network, shipped

__all__ = ["BranchedNetwork", "Network", "shipped"]
