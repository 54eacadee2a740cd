"""Adapters for other libraries. Each is imported by name, and needs only its own library."""
