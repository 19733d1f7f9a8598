from alembic_site.cli import main

main()
