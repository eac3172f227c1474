"""The library's failures. Each has its message, and is also the built-in exception that fits."""


class Error(Exception):
    """The base of all the library's failures."""


class ArgumentError(Error, ValueError):
    """A wrong option, shape or element type."""


class OutOfMemoryError(Error, MemoryError):
    """An allocation failed."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class FormatError(Error, ValueError):
    """A file is damaged, or is not of the expected kind."""


class LimitError(Error, ValueError):
    """A size is past a documented limit."""


class UnsupportedError(Error, NotImplementedError):
    """Valid, but beyond this build or this machine."""


class NetworkError(Error, ConnectionError):
    """The model hub could not be reached, or refused."""


class CancelledError(Error, RuntimeError):
    """Work that was stopped cannot go on."""


class DeviceError(Error, RuntimeError):
    """A GPU or its driver failed."""


_BY_STATUS = (
    Error,
    ArgumentError,
    OutOfMemoryError,
    FileError,
    FormatError,
    LimitError,
    UnsupportedError,
    NetworkError,
    CancelledError,
    DeviceError,
)
