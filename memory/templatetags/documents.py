"""What a page says of a record and the team's documents."""

from django import template

from alembic_client.documents.adrs import is_in_force
from memory.documents.adrs import may_be_adr
from memory.documents.written import find_written

register = template.Library()
register.filter("is_in_force", is_in_force)
register.filter("may_be_adr", may_be_adr)
register.filter("already_written", find_written)
