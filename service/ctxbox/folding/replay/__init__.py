"""Replays recorded work with and without folding, and keeps its accounts. No model is called."""
