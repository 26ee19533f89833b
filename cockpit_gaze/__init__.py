"""Three-camera gaze tracking for cockpit simulators."""

import os

# Merely importing ONNX Runtime otherwise stores a device identifier and starts an uploader; see its Privacy.md.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
