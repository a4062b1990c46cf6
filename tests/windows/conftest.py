from tests.bridge.conftest import model, runtimes

__all__ = ["model", "runtimes"]
