"""Courses, a chair and riders in place of real ones, around the pipeline that drives the real chair."""
