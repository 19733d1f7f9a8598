# The hook runs the installed client, which has the token. As a Python hook it would install the whole server.
- id: alembic-check
  name: Check the changes against the team's memory
  entry: alembic-hermes check
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
