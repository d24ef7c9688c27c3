"""Running a script: its workspace, its slot and deadline, and the notes that close its reply."""
