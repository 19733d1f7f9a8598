import pytest

from foundation.accounts.models import User
from foundation.db import any_of


@pytest.mark.parametrize("column", ["pk", "name"])
def test_an_empty_list_of_values_matches_nothing_in_a_column_of_any_type(column):
    user = User.objects.create(name="ana")
    among = f"{column}__in"

    assert list(User.objects.filter(**{among: any_of([getattr(user, column)])})) == [user]
    assert list(User.objects.filter(**{among: any_of([])})) == []
    assert list(User.objects.exclude(**{among: any_of([])})) == [user]
