"""Tables, and everything that can be read as one: JSON, XML, and records of several lines."""
