"""Lists that the agent asked for, which keep every item for as long as they fit."""
