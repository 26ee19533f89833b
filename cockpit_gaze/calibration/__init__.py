"""Fits a person's profile to frames in which they looked at known targets, and keeps it up to date."""
