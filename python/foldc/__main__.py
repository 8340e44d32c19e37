"""The foldc command."""

import os
import signal
import sys

from ._program import program_path


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and exec would keep that.
    os.execv(program_path(), ["foldc", *sys.argv[1:]])


if __name__ == "__main__":
    main()
