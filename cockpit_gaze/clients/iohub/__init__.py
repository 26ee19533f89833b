"""The eye-tracker plug-in for PsychoPy's ioHub. Only `device` and `builder` import PsychoPy."""
