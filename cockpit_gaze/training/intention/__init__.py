"""Trains the wheelchair's intention model and its baselines."""
