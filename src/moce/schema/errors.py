"""The two failures that moce reports in one line."""


class MoceError(Exception):
    """Something failed that was not the caller's doing, such as a download."""


class InputError(MoceError, ValueError):
    """The call, a setting or a file is wrong. The message says which, and why."""
