"""Courses, a chair and riders in place of real ones, around the chain that drives the real chair."""
