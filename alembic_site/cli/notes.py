from alembic_site.cli.options import Group

commands = Group()
