"""Shortens prose that the model will read again. `shortening.py` is the way in."""
