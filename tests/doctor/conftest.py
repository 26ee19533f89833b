from tests.capture.fixtures import emulated, faked

__all__ = ["emulated", "faked"]
