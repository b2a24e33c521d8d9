"""External sources: their nodes, and drawing their data in this process or in workers."""
