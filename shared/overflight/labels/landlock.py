"""Linux's Landlock (5.13 on), by which a process gives up files and TCP for good. See landlock(7)."""

import ctypes
import os
import struct
from collections.abc import Iterable
from pathlib import Path

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446  # system calls
_ASK_VERSION, _PATH_BENEATH, _NO_NEW_PRIVILEGES = 1, 1, 38
_READ = 0b1100  # files and folders
_WORK = _READ | 0b1_0010_0010  # also write, remove and make plain files
_ALL_FILE_RIGHTS = 2**13 - 1  # of the first version
_TCP, _TCP_VERSION = 0b11, 4  # bind and connect


def _call(number: int, *arguments: int | bytes | None) -> int:
    syscall = ctypes.CDLL(None, use_errno=True).syscall
    syscall.restype = ctypes.c_long
    return int(syscall(*(ctypes.c_long(each) if isinstance(each, int) else each for each in (number, *arguments))))


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), "Landlock refused a rule")
    return result


def version() -> int:
    """0 where the kernel lacks it, or a container forbids it."""
    return max(_call(_CREATE_RULESET, None, 0, _ASK_VERSION), 0)


def keep_to(folder: Path, readable: Iterable[Path]) -> None:
    """From now on this thread can work in `folder`, read under `readable`, and open or run nothing else."""
    handled = struct.pack("=QQ", _ALL_FILE_RIGHTS, _TCP if version() >= _TCP_VERSION else 0)
    rules = _checked(_call(_CREATE_RULESET, handled, len(handled), 0))
    for path, rights in (dict.fromkeys(filter(Path.is_dir, readable), _READ) | {folder: _WORK}).items():
        opened = os.open(path, os.O_RDONLY)
        _checked(_call(_ADD_RULE, rules, _PATH_BENEATH, struct.pack("=Qi", rights, opened), 0))
        os.close(opened)
    _checked(ctypes.CDLL(None, use_errno=True).prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0))))
    _checked(_call(_RESTRICT_SELF, rules, 0))
    os.close(rules)
