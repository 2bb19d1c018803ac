"""Public paths for classes, so that a saved model does not depend on the layout of the files."""

from collections.abc import Callable
from typing import TypeVar

Class = TypeVar("Class", bound=type)


def public(module: str) -> Callable[[Class], Class]:
    """Make pickle name a class by `module`, which must import it."""

    def rename(cls: Class) -> Class:
        cls.__module__ = module
        return cls

    return rename
