"""Basler cameras, webcams and recordings, as synchronised frame sets."""

from cockpit_gaze.capture.feed import FramePrefetcher, FrameSet
from cockpit_gaze.capture.live import live_frame_sets
from cockpit_gaze.capture.recording import Recording, played

__all__ = ["FramePrefetcher", "FrameSet", "Recording", "live_frame_sets", "played"]
