"""Let a forked process call functions that use Polars.

Polars' threads do not survive a fork, and it would wait for them for ever. So a forked process
hands such calls to a new interpreter, which it starts once.
"""

import os
import pickle
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from typing import Any, TypeVar, cast

import cloudpickle

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORTED_BY = os.getpid()


def fork_safe(function: Function) -> Function:
    @wraps(function)
    def call(*arguments: Any, **options: Any) -> Any:
        if os.getpid() == _IMPORTED_BY:
            return function(*arguments, **options)
        server, lock = _server(os.getpid())
        with lock:
            server.stdin.write(cloudpickle.dumps((call, arguments, options, os.getcwd())))  # noqa: PTH109
            server.stdin.flush()
            result, error, caught = pickle.load(server.stdout)
        for warning in caught:
            warnings.warn(warning, stacklevel=2)
        if error is not None:
            raise error
        return result

    return cast(Function, call)


@cache
def _server(process: int) -> tuple[Any, threading.Lock]:
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment), threading.Lock()


def _serve() -> None:
    """Answer calls until the caller's end of the pipe closes."""
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    while True:
        function, arguments, options, folder = pickle.load(sys.stdin.buffer)
        result, error = None, None
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                os.chdir(folder)
                result = function(*arguments, **options)
            except Exception as raised:
                error = raised
        replies.write(cloudpickle.dumps((result, error, [each.message for each in caught])))
        replies.flush()


if __name__ == "__main__":
    with suppress(EOFError, KeyboardInterrupt):
        _serve()
