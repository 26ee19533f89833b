"""Plays a recording for a debrief: in the browser, or into a video file."""

from cockpit_gaze.player.film import Film
from cockpit_gaze.player.playback import Playback
from cockpit_gaze.player.player import Player

__all__ = ["Film", "Playback", "Player"]
