"""`ctxbox estimate`: replays the transcripts on this machine, with ctxbox and without. It sends nothing."""
