"""Readers for the tables and streams that other libraries hold."""
