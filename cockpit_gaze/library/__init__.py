"""What a Python caller or a command does with the tracker. `cockpit_gaze` exports the public names."""
