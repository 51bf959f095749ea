"""Families of events and counts."""
