# docs/psychopy.md explains each setting.
eyetracker.cockpit_gaze.EyeTracker:
  name: tracker
  enable: True
  save_events: True
  stream_events: True
  auto_report_events: False
  event_buffer_length: 4096
  device_timer:
    interval: 0.004
  monitor_event_types:
    - MonocularEyeSampleEvent
    - BinocularEyeSampleEvent
    - FixationStartEvent
    - FixationEndEvent
    - SaccadeStartEvent
    - SaccadeEndEvent
    - BlinkStartEvent
    - BlinkEndEvent
  runtime_settings:
    track_eyes: BINOCULAR_AVERAGED
  calibration:
    type:
  service:
    address:
  manufacturer_name: cockpit-gaze
  model_name: cockpit-gaze
  device_number: 0
