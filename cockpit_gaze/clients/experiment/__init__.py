"""The target-capture experiment: its protocol, the runner, what it stores, and the report."""
