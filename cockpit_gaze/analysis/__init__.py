"""From recorded sessions to a study's answers: dwell, glances, fixations and transitions, as tables and a report."""

from cockpit_gaze.analysis.preparation import PreparedSession, prepare
from cockpit_gaze.analysis.results import Analysis, analyse
from cockpit_gaze.analysis.study import Study, find_study

__all__ = ["Analysis", "PreparedSession", "Study", "analyse", "find_study", "prepare"]
