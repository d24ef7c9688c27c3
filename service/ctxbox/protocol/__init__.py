"""What the client and the server must agree on: names, limits and the types of their messages."""
