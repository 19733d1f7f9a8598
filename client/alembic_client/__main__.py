from alembic_client.cli import main

main()
