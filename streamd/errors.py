"""The one exception that users are meant to read."""


class StreamdError(Exception):
    """A mistake that the user can fix. The message names the cause and the fix."""
