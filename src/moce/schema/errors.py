"""The failures that moce reports in one line."""


class MoceError(Exception):
    """Something failed that was not the caller's doing, such as a download."""


class ReplyError(MoceError):
    """A model that is otherwise working gave no reply to one prompt. A batch goes on."""


class InputError(MoceError, ValueError):
    """The call, a setting or a file is wrong. The message says which, and why."""
