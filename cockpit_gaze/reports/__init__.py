"""Reports as single HTML files, which need no network and run no script."""

from cockpit_gaze.reports.report import ABSENT, Link, Report, Shaded

__all__ = ["ABSENT", "Link", "Report", "Shaded"]
