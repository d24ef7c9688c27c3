"""What the server does with the events that hooks deliver."""
