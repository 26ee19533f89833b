"""Shared control: a planner, and weights between it and the rider that are learned place by place."""
