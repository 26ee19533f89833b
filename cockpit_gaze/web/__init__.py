"""Serves pages that need no build step, under the same access rules as the gRPC service."""
