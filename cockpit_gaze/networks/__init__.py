"""The trained networks that ship with the package, and the runtime that runs them."""

from cockpit_gaze.networks.runtime import Network, fingerprint

__all__ = ["Network", "fingerprint"]
