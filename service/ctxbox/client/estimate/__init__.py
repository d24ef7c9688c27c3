"""`ctxbox estimate`: replays the transcripts on this machine, with ctxbox and without. It sends nothing.

Where a transcript knows better than the benchmark's assumptions, it decides. Token sizes are fitted to its recorded
counts, and compactions and cache misses happen where they did. A request that a fork or a resume repeats counts once.
"""
