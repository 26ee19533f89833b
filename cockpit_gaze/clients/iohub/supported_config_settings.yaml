eyetracker.cockpit_gaze.EyeTracker:
  name:
    IOHUB_STRING: {min_length: 1, max_length: 24, first_char_alpha: True}
  enable: IOHUB_BOOL
  save_events: IOHUB_BOOL
  stream_events: IOHUB_BOOL
  auto_report_events: False
  event_buffer_length:
    IOHUB_INT: {min: 1, max: 65535}
  device_timer:
    interval:
      IOHUB_FLOAT: {min: 0.001, max: 0.05}
  monitor_event_types:
    IOHUB_LIST:
      valid_values:
        - MonocularEyeSampleEvent
        - BinocularEyeSampleEvent
        - GazepointSampleEvent
        - FixationStartEvent
        - FixationEndEvent
        - SaccadeStartEvent
        - SaccadeEndEvent
        - BlinkStartEvent
        - BlinkEndEvent
  # ioHub lets a list without valid values be anything. The plug-in checks its own settings itself.
  service: &anything
    IOHUB_LIST: {min_length: 0}
  calibration: *anything
  runtime_settings: *anything
  manufacturer_name: *anything
  model_name: *anything
  device_number: *anything
  # Other trackers' settings, which have no effect.
  controls: *anything
  default_native_data_file_name: *anything
  enable_interface_without_connection: *anything
  network_settings: *anything
  serial_number: *anything
  simulation_mode: *anything
