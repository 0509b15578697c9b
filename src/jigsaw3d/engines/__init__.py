"""Engines: each turns a Surface and a Reference into a Paint."""
