"""Imports that start on the web: upload, preview in a worker, confirm.

Uploads are kept in the database, since web and worker may share no disk.
"""
