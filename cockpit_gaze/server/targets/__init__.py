"""The screens' target pages, and all that runs on them: clients' scenes, calibration and validation."""
