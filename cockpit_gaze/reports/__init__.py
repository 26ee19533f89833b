"""Reports as single HTML files, which need no network and run no script."""

from cockpit_gaze.reports.report import ABSENT, Link, Report

__all__ = ["ABSENT", "Link", "Report"]
