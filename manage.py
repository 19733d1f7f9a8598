#!/usr/bin/env python
"""Django's own commands, for development. The product's command is `alembic`."""

import os

from django.core.management import execute_from_command_line

from alembic_site.config import create_home

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "alembic_site.settings")
    create_home()
    execute_from_command_line()
