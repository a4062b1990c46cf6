"""Where the product runs. The store needs POSIX file locks, and Python on Windows has no `fcntl` to take them."""

from importlib.util import find_spec

SUPPORTED = find_spec("fcntl") is not None
USE_WSL = (
    "evidence-server needs Linux or macOS. On Windows, install and run it inside WSL, which `wsl --install` sets up"
)
