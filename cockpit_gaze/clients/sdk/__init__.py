"""The Python SDK, whose public names `cockpit_gaze.clients` exports."""
