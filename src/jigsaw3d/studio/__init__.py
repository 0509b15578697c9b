"""The studio: a page in static/, and the local server behind it, which needs the `studio` extra.

The page holds the settings and sends all of them with each request. The server holds only files and caches.
"""
