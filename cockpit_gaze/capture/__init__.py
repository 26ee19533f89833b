"""Basler cameras, webcams and recordings, as synchronised frame sets."""

from cockpit_gaze.capture.feed import FrameSet
from cockpit_gaze.capture.live import live_frame_sets
from cockpit_gaze.capture.playback import played
from cockpit_gaze.capture.prefetch import FramePrefetcher
from cockpit_gaze.capture.recording import Recording

__all__ = ["FramePrefetcher", "FrameSet", "Recording", "live_frame_sets", "played"]
