"""All that differs between Linux, macOS and Windows. No other module asks which system it is on.

Each function has one meaning everywhere, which is the POSIX one unless it says otherwise. Linux imports nothing here
that it would not need anyway, since every capture and every server starts through this module.
"""

import errno
import io
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from subprocess import Popen

if sys.platform == "win32":
    import ctypes
    import msvcrt

    import ntsecuritycon
    import psutil
    import pywintypes
    import win32con
    import win32file
    import winerror
else:
    import fcntl

WINDOWS = sys.platform == "win32"
MACOS = sys.platform == "darwin"

# ---- Names ----

# As their usual file systems do, these take `SRC` for `src`. macOS also takes `e` with an accent after it for `é`.
IGNORES_CASE = WINDOWS or MACOS
# Windows refuses paths of 260 characters, and git a GIT_DIR of 220. Ours run 102 and 28 past the store's own.
LONGEST_STORE = 150 if WINDOWS else sys.maxsize


def comparable(name: str) -> str:
    """Return a form of the name that is equal for all the spellings that this system takes for it."""
    if not IGNORES_CASE:
        return name
    import unicodedata

    return unicodedata.normalize("NFC", name).lower()


def with_slashes(typed: str) -> str:
    """A path or glob that a user typed, with git's separator in place of the system's."""
    return typed.replace(os.sep, "/")


def quoted(argument: str) -> str:
    """An argument as a user would paste it into this system's shells."""
    import shlex

    return f'"{argument}"' if WINDOWS else shlex.quote(argument)


def path_inside(folder: Path, path: Path) -> Path | None:
    """The part of `path` below `folder`, however either is spelt, or None if it lies elsewhere. Both are real paths."""
    if path.is_relative_to(folder):
        return path.relative_to(folder)
    if IGNORES_CASE:
        for place in (path, *path.parents):
            with suppress(OSError):
                if os.path.samestat(place.lstat(), folder.stat()):
                    return path.relative_to(place)
    return None


def locator(root: Path) -> Callable[[bytes], str | bytes]:
    """A function from a path as git lists it to the name by which this system opens that file under `root`."""
    if not WINDOWS:
        return (bytes(root) + b"/").__add__
    start = _unlimited(root).removesuffix("\\")
    # No file here has a name that is not UTF-8, so such a one is simply not found.
    return lambda path: f"{start}/{path.decode(errors='replace')}".replace("/", "\\")


def _unlimited(path: Path) -> str:
    """Return the path in absolute form.

    On Windows it is the form that may pass 260 characters, and in which `aux.c` is a file and no device.
    """
    name = os.path.abspath(path)
    if not WINDOWS or name.startswith("\\\\?\\"):
        return name
    if name.startswith("\\\\"):
        return "\\\\?\\UNC" + name[1:]
    return "\\\\?\\" + name


# ---- Files ----

# Windows cannot rename or remove what is open, and a virus scanner or an indexer opens each new file for a moment.
# Elsewhere nothing is gained by waiting.
_PAUSES = (0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.8) if WINDOWS else (0, 0, 0)


def is_link(path: str | bytes | Path) -> bool:
    """Whether this is a symbolic link or a junction. Python takes a junction for an ordinary folder."""
    try:
        status = os.lstat(path)
    except OSError:
        return False
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return True
    return stat.S_ISLNK(status.st_mode)


def last_write_ns(modified_ns: int, changed_ns: int) -> int:
    """When a file was last written, given its `st_mtime` and `st_ctime`. On Windows the latter is its creation."""
    return max(modified_ns, changed_ns) if WINDOWS else changed_ns


def open_in_place(path: str | bytes, flags: int = os.O_RDONLY) -> int:
    """Open a file for its bytes. A link raises `ELOOP`, and a FIFO is not waited for."""
    if sys.platform != "win32":
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK)
    if is_link(path):
        raise OSError(errno.ELOOP, "it is a link")
    return os.open(path, flags | os.O_BINARY)


def open_to_append(path: Path) -> int:
    """Open or make a private file to which each write adds whole, whoever else writes. A FIFO is not waited for."""
    if sys.platform == "win32":
        # `O_APPEND` seeks and then writes, so two processes would overwrite each other's lines.
        access = win32con.GENERIC_READ | ntsecuritycon.FILE_APPEND_DATA  # locking needs the right to read
        sharing = win32con.FILE_SHARE_READ | win32con.FILE_SHARE_WRITE
        with _as_os_error():
            handle = win32file.CreateFile(str(path), access, sharing, None, win32con.OPEN_ALWAYS, 0, None)
        return msvcrt.open_osfhandle(int(handle.Detach()), os.O_NOINHERIT)
    return os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK, 0o600)


def sync(fd: int) -> None:
    """Return once an open file's bytes are on the drive."""
    if sys.platform == "darwin":
        # Its `fsync` stops at the drive's cache. A network drive offers nothing better.
        with suppress(OSError):
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


def sync_folder(folder: Path) -> None:
    """Return once a folder's names are on the drive. Windows has no call for that, and journals them itself."""
    if WINDOWS:
        return
    fd = os.open(folder, os.O_RDONLY)
    try:
        sync(fd)
    finally:
        os.close(fd)


def is_in_use(error: OSError) -> bool:
    """Whether a file or folder may have been refused only because something has it, or a file in it, open."""
    return WINDOWS and isinstance(error, PermissionError)


def replace(source: str | Path, target: str | Path) -> None:
    """Rename a file or a folder in one step, waiting a moment for whatever has either open."""
    for pause in _PAUSES:
        try:
            return os.replace(source, target)
        except OSError as error:
            if not is_in_use(error):
                raise
        time.sleep(pause)
    return os.replace(source, target)


def remove_tree(folder: Path) -> None:
    """Remove a folder of ours, even with read-only files, following no link. What stays in use is left."""
    import shutil

    top = _unlimited(folder)

    def allow_removal(_step: object, path: str, _error: object) -> None:
        obstacles = [path] if path == top else [os.path.dirname(path), path]
        for obstacle in obstacles:
            if not is_link(obstacle):
                with suppress(OSError):
                    os.chmod(obstacle, stat.S_IRWXU)

    for pause in _PAUSES:
        shutil.rmtree(top, onerror=allow_removal)
        if not os.path.lexists(top):
            return
        time.sleep(pause)


# ---- Locks ----

# Windows cannot lock a folder, so this file in it stands for it.
_FOLDER_LOCK = ".evidence-lock"


def open_to_lock(path: Path, *, create: bool) -> int:
    """Open an existing file or folder, and return a descriptor for `lock`.

    Without `create`, a folder that was never locked may raise `FileNotFoundError`.
    """
    if sys.platform != "win32":
        return os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    if not path.is_dir():
        return os.open(path, os.O_RDONLY)
    return os.open(path / _FOLDER_LOCK, os.O_RDONLY | (os.O_CREAT if create else 0))


def lock(fd: int, *, shared: bool = False, wait: bool = True) -> None:
    """Lock until the descriptor is closed or the process dies. It holds up other locks only, not readers or writers.

    Without `wait`, a lock that is in the way raises `BlockingIOError`.
    """
    if sys.platform != "win32":
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        patience = 0 if wait else fcntl.LOCK_NB
        fcntl.flock(fd, kind | patience)
    else:
        # Nobody else can read or write a locked byte, so we lock one that no file reaches.
        place = pywintypes.OVERLAPPED()
        place.OffsetHigh = 2**30
        kind = 0 if shared else win32con.LOCKFILE_EXCLUSIVE_LOCK
        patience = 0 if wait else win32con.LOCKFILE_FAIL_IMMEDIATELY
        with _as_os_error():
            win32file.LockFileEx(msvcrt.get_osfhandle(fd), kind | patience, 1, 0, place)


if sys.platform == "win32":

    @contextmanager
    def _as_os_error() -> Iterator[None]:
        """Turn pywin32's own error type into `OSError`."""
        try:
            yield
        except pywintypes.error as error:
            if error.winerror == winerror.ERROR_LOCK_VIOLATION:
                raise BlockingIOError(errno.EAGAIN, error.strerror) from error
            raise OSError(None, error.strerror, None, error.winerror) from error


# ---- Programs ----

# What a pipe holds at the least.
PIPE_BYTES = 4 * 1024 if WINDOWS else 16 * 1024
# The most that Linux grants by default.
_WIDE_PIPE_BYTES = 1024 * 1024
# Without this, Git for Windows cannot open a file whose path has 260 characters.
GIT_SETTINGS = ("core.longpaths=true",) if WINDOWS else ()
# What any program needs to find the system, the user's folders and the network.
SYSTEM_VARIABLES: tuple[str, ...] = ()
if WINDOWS:
    SYSTEM_VARIABLES = (
        *("SYSTEMROOT", "SYSTEMDRIVE", "WINDIR", "COMSPEC", "PATHEXT", "PROGRAMDATA"),
        *("USERNAME", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP", "TMP"),
    )


def find_program(name: str, search_path: str, *, batch_files: bool = False) -> str | None:
    """The program of that name in the first of the absolute folders of a PATH that has one.

    The current folder may be a checkout, whose files must never be run, and `shutil.which` starts there on Windows.
    `batch_files` admits launchers such as npm's. cmd.exe reads their arguments again, so those must be plain words.
    """
    names = [name]
    if WINDOWS:
        endings = (".exe", ".cmd", ".bat") if batch_files else (".exe",)
        if not name.lower().endswith(endings):
            names = [name + ending for ending in endings]
    for entry in search_path.split(os.pathsep):
        folder = entry.strip('"')
        if not os.path.isabs(folder):
            continue
        for file_name in names:
            program = os.path.join(folder, file_name)
            if os.path.isfile(program) and os.access(program, os.X_OK):
                return program
    return None


def environment(variables: Mapping[str, str]) -> dict[str, str]:
    """Return a copy of the variables, with any that programs need on this system.

    On Windows its names are in upper case, as those of `os.environ` are.
    """
    if not WINDOWS:
        return dict(variables)
    needed = {name: os.environ[name] for name in SYSTEM_VARIABLES if name in os.environ}
    return needed | {name.upper(): value for name, value in variables.items()}


def shell_command(command: str, variables: Mapping[str, str]) -> str:
    """What a user types to run a command with these variables: in PowerShell on Windows, else in `sh`."""
    import shlex

    words = []
    for name, value in variables.items():
        if WINDOWS:
            quoted = value.replace("'", "''")
            words.append(f"$env:{name}='{quoted}';")
        else:
            words.append(f"{name}={shlex.quote(value)}")
    return " ".join([*words, command])


def widen_pipe(pipe: IO[bytes] | None) -> None:
    """Let a program run well ahead of its reader, where the system allows. Otherwise each waits for the other."""
    if sys.platform == "linux" and pipe is not None:
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, _WIDE_PIPE_BYTES)


@contextmanager
def ending_children(process: "Popen[bytes] | None") -> Iterator[None]:
    """Return a context in which to end a process. If that is only a launcher, what it launched is ended on leaving.

    Windows has no `exec`, so Git for Windows's git.exe and npm's copilot.cmd run the real program as their child.
    """
    with ExitStack() as stack:
        if sys.platform == "win32" and process is not None and process.poll() is None:
            with suppress(psutil.Error):
                stack.callback(_kill_all, psutil.Process(process.pid).children(recursive=True))
        yield


if sys.platform == "win32":

    def _kill_all(processes: list[psutil.Process]) -> None:
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
                process.wait(timeout=1)  # until then its files are open


def kill(process: "Popen[bytes]") -> None:
    """End a program at once, even if it was started through a launcher."""
    with ending_children(process):
        process.kill()


# ---- The terminal ----


def use_utf8_streams() -> None:
    """Make standard output and error write UTF-8 with line feeds.

    On Windows, redirected output would be in a code page such as cp1252, with CRLF.
    """
    if not WINDOWS:
        return
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def is_terminal(stream: TextIO) -> bool:
    """Whether the stream is a terminal that obeys colour codes. A Windows console is asked to, and `NUL` is none."""
    if not stream.isatty():
        return False
    if sys.platform == "win32":
        virtual_terminal = 0x4
        console = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        mode = ctypes.c_ulong()
        if not ctypes.windll.kernel32.GetConsoleMode(console, ctypes.byref(mode)):
            return False
        return bool(ctypes.windll.kernel32.SetConsoleMode(console, mode.value | virtual_terminal))
    return True


def is_broken_pipe(error: BaseException) -> bool:
    """Whether a write failed because the reader has left. Windows says `EINVAL`."""
    if WINDOWS and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None
    return isinstance(error, BrokenPipeError)


@contextmanager
def on_interrupt(loop: "AbstractEventLoop", stop: Callable[[], object]) -> Iterator[None]:
    """Within this context, have the loop call `stop` when the user or the system asks this process to end."""
    import signal

    with ExitStack() as handlers:
        if sys.platform == "win32":
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK):
                earlier = signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
                handlers.callback(signal.signal, number, earlier)
        else:
            # The loop removes these when it closes.
            loop.add_signal_handler(signal.SIGINT, stop)
            loop.add_signal_handler(signal.SIGTERM, stop)
            if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
                loop.add_signal_handler(signal.SIGHUP, stop)
        yield
