import pytest


def test_a_deprecation_in_our_code_fails_the_tests():
    with pytest.raises(DeprecationWarning):
        exec("import datetime; datetime.datetime.utcnow()", {"__name__": "openbook.store.rows"})
