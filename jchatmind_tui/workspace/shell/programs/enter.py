"""Joins the holder's namespaces, mounts the overlays, and runs a program: `enter.py PLAN PROGRAM ARGUMENT...`.

PLAN is made by `bubblewrap.py`. It is in `marshal`'s format, since importing `json` would add a third to our time.
As a `Standby` of `spawning.py`, it gets only a descriptor, from which it reads these arguments later.

On an overlay, renaming a folder of a lower layer fails with EXDEV, and many programs do not expect that. So a seccomp
filter pauses each rename. If it is of such a folder, we copy that folder to the upper layer, and then let it go on.
The filter is a convenience and guards nothing.
"""

import _thread
import ctypes
import errno
import fcntl
import marshal
import os
import stat
import struct
import sys

# From the kernel's headers.
_CLONE_NEWNS = 0x20000
_MS_RECURSIVELY_PRIVATE = 0x44000
_AT_FDCWD = -100
_SIGPIPE = 13
_SIGXFSZ = 25
_PATH_MAX = 4096
_BPF_LOAD = 0x20
_BPF_JUMP_IF_EQUAL = 0x15
_BPF_RETURN = 0x06
_SECCOMP_SET_MODE_FILTER = 1
_SECCOMP_NEW_LISTENER_AND_SPEC_ALLOW = 12
_SECCOMP_ALLOW = 0x7FFF0000
_SECCOMP_NOTIFY = 0x7FC00000
_SECCOMP_RECEIVE = 0xC0502100
_SECCOMP_SEND = 0xC0182101
_SECCOMP_CONTINUE = 1
_NOTIFICATION = struct.Struct("QIIiIQ6Q")
_RESPONSE = struct.Struct("QqiI")
_PLAIN_RENAME = 82
# For each processor: its audit number, the number of `seccomp`, and the numbers of the calls that rename.
_SYSTEM_CALLS = {"x86_64": (0xC000003E, 317, (_PLAIN_RENAME, 264, 316)), "aarch64": (0xC00000B7, 277, (38, 276))}

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_FAILED_TO_START = 125
_libc = ctypes.CDLL(None, use_errno=True)


class _Overlay:
    """A mounted overlay."""

    def __init__(self, target: str, upper: str, work: str, lowers: list[str]) -> None:
        self.target = target
        self._lowers = [os.open(lower, _FOLDER) for lower in lowers]
        lower = ":".join(map(_path_of, self._lowers))
        upper, work = (_path_of(os.open(folder, _FOLDER)) for folder in (upper, work))
        # Without `volatile`, unmounting would wait for the whole disk to sync.
        options = f"lowerdir={lower},upperdir={upper},workdir={work},userxattr,volatile"
        _check(_libc.mount(b"overlay", os.fsencode(target), b"overlay", 0, options.encode()), "mounting overlayfs")
        self.device = os.stat(target).st_dev

    def has_below(self, path: str) -> bool:
        """Whether a path is on this overlay, and exists in one of its lower layers."""
        name = path.removeprefix(f"{self.target}/")
        return name != path and any(os.access(name, os.F_OK, dir_fd=lower) for lower in self._lowers)


def main() -> int:
    arguments, environment = [os.fsencode(word) for word in sys.argv[1:]], dict(os.environb)
    if len(arguments) == 1:
        with open(int(arguments[0]), "rb") as pipe:
            arguments, environment = marshal.loads(pipe.read())
    plan, *command = arguments
    holder, namespaces, layers, stores, immovable = marshal.loads(bytes.fromhex(plan.decode()))
    for namespace in namespaces:
        _check(_libc.setns(os.open(f"/proc/{holder}/ns/{namespace}", os.O_RDONLY), 0), "joining a namespace")
    _check(_libc.unshare(_CLONE_NEWNS), "making a mount namespace")
    _check(_libc.mount(None, b"/", None, _MS_RECURSIVELY_PRIVATE, None), "making the mounts private")
    for store in stores:
        try:
            _Overlay(*store)
        except OSError:
            continue  # The command gets the upper folder by itself, and downloads what it lacks.
    if overlays := [_Overlay(*layer) for layer in layers]:
        _watch_renames(overlays, immovable)
    # Python ignores these signals, and a child would inherit that.
    child = os.posix_spawn(command[0], command, environment, setsigdef=(_SIGPIPE, _SIGXFSZ))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return 128 - status if status < 0 else status


def _watch_renames(overlays: list[_Overlay], immovable: set[str]) -> None:
    """Install the filter on this thread, and answer it from another."""
    listener = -1
    installed = _thread.allocate_lock()
    installed.acquire()

    def answer_renames() -> None:
        installed.acquire()
        while True:
            try:
                _answer(listener, overlays, immovable)
            except OSError:
                continue  # The caller was interrupted or killed meanwhile.

    # Started first, so that it does not inherit the filter and wait for itself.
    _thread.start_new_thread(answer_renames, ())
    listener = _install_filter()
    installed.release()


def _install_filter() -> int:
    """Have the kernel pause every rename of this thread and its children. Returns the descriptor that tells of them."""
    if os.uname().machine not in _SYSTEM_CALLS:
        raise OSError(errno.ENOTSUP, f"{os.uname().machine} processors are not supported")
    architecture, seccomp, renames = _SYSTEM_CALLS[os.uname().machine]
    instructions = [
        (_BPF_LOAD, 0, 0, 4),
        (_BPF_JUMP_IF_EQUAL, 0, len(renames) + 1, architecture),
        (_BPF_LOAD, 0, 0, 0),
        *((_BPF_JUMP_IF_EQUAL, len(renames) - index, 0, number) for index, number in enumerate(renames)),
        (_BPF_RETURN, 0, 0, _SECCOMP_ALLOW),
        (_BPF_RETURN, 0, 0, _SECCOMP_NOTIFY),
    ]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *instruction) for instruction in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    listener = _libc.syscall(seccomp, _SECCOMP_SET_MODE_FILTER, _SECCOMP_NEW_LISTENER_AND_SPEC_ALLOW, program)
    return _check(listener, "installing a seccomp filter")


def _answer(listener: int, overlays: list[_Overlay], immovable: set[str]) -> None:
    """Wait for one rename, prepare for it, and let it go on or fail it."""
    notification = bytearray(_NOTIFICATION.size)
    fcntl.ioctl(listener, _SECCOMP_RECEIVE, notification)
    identifier, process, _, number, _, _, *arguments = _NOTIFICATION.unpack(notification)
    start, address = (_AT_FDCWD, arguments[0]) if number == _PLAIN_RENAME else arguments[:2]
    response = _RESPONSE.pack(identifier, 0, 0, _SECCOMP_CONTINUE)
    try:
        folder = _folder_named(process, ctypes.c_int(start).value, address)
        if folder in immovable:
            response = _RESPONSE.pack(identifier, 0, -errno.EBUSY, 0)
        elif overlay := next((overlay for overlay in overlays if overlay.has_below(folder)), None):
            _copy_up(folder, overlay)
    except (OSError, OverflowError, RecursionError):
        pass  # It is no folder, or the rename will fail by itself, with the kernel's own error.
    fcntl.ioctl(listener, _SECCOMP_SEND, response)


def _folder_named(process: int, start: int, address: int) -> str:
    """The real path of the folder that a process names at `address`. Raises `OSError` if that is no folder."""
    with open(f"/proc/{process}/mem", "rb", buffering=0) as memory:
        name = os.fsdecode(os.pread(memory.fileno(), _PATH_MAX, address).partition(b"\0")[0])
    base = "root" if name.startswith("/") else "cwd" if start == _AT_FDCWD else f"fd/{start}"
    folder = os.open(f"/proc/{process}/{base}/{name.rstrip('/')}", _FOLDER)
    try:
        return os.readlink(_path_of(folder))
    finally:
        os.close(folder)


def _copy_up(folder: str, overlay: _Overlay) -> None:
    """Make a folder anew in the upper layer, with all that is in it."""
    name = os.path.basename(folder)
    parent = os.open(os.path.dirname(folder), _FOLDER)
    try:
        # The command may have swapped a folder for a link since. From here on, no link is followed.
        if os.fstat(parent).st_dev != overlay.device:
            return
        # Setting its times copies a file up. If one cannot be copied, this fails before anything has moved.
        for _, _, files, inner in os.fwalk(name, dir_fd=parent):
            for file in files:
                status = os.stat(file, dir_fd=inner, follow_symlinks=False)
                os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns), dir_fd=inner, follow_symlinks=False)
        spare = f".jchatmind-{os.urandom(4).hex()}.tmp"
        _move(parent, name, parent, spare)
        _move(parent, spare, parent, name)
    finally:
        os.close(parent)


def _move(old_parent: int, old_name: str, new_parent: int, new_name: str) -> None:
    """Rename a file or folder. A folder that cannot be renamed is made anew, and its entries are moved."""
    try:
        os.rename(old_name, new_name, src_dir_fd=old_parent, dst_dir_fd=new_parent)
        return
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    os.mkdir(new_name, dir_fd=new_parent)
    old = os.open(old_name, _FOLDER, dir_fd=old_parent)
    new = os.open(new_name, _FOLDER, dir_fd=new_parent)
    status = os.fstat(old)
    for name in os.listdir(old):
        _move(old, name, new, name)
    os.chmod(new, stat.S_IMODE(status.st_mode))
    os.utime(new, ns=(status.st_atime_ns, status.st_mtime_ns))
    os.close(old)
    os.close(new)
    os.rmdir(old_name, dir_fd=old_parent)


def _path_of(descriptor: int) -> str:
    """A path to an open folder, with none of the characters that a mount option cannot hold."""
    return f"/proc/self/fd/{descriptor}"


def _check(result: int, action: str) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"{action} failed ({os.strerror(ctypes.get_errno())})")
    return result


if __name__ == "__main__":
    try:
        os._exit(main())
    except EOFError:
        sys.exit()  # The app has ended, and did not need this standby.
    except OSError as failure:
        print(f"sandbox: {failure.strerror}", file=sys.stderr)
        sys.exit(_FAILED_TO_START)
