"""The project's settings and its entrances: pages, the API root, the command line and the launcher."""
