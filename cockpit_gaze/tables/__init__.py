"""Reads CSV files as people and spreadsheets save them, and writes ours."""
