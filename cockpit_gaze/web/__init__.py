"""Serves pages that need no build step, under the same access rules as the gRPC service."""

from cockpit_gaze.web.site import Site, Socket

__all__ = ["Site", "Socket"]
