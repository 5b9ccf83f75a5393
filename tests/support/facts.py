from digline.wire import plain
from digline.wire.failures import error


def failure_facts(failure):
    """What a program is told of a failure."""
    return plain(error(failure))
