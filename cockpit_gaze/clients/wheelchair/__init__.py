"""Drives a wheelchair by gaze or joystick, with a planner's help. Research software, and not a medical device."""
