"""A private FTP server, which is the GridFTP server with anonymous logins."""

import os
from contextlib import contextmanager

from tests.live.harness import public_directory


@contextmanager
def ftp_server(grid):
    """Yields its URL, and the directory that paths in it start at."""
    from tests.live.gridftp import gridftp_server  # only now, since it is a plugin too

    with public_directory() as directory:
        directory.chmod(0o777)
        account = ("-anonymous-user", "nobody") if os.geteuid() == 0 else ()
        confined = ("-home-dir", directory, "-restrict-paths", directory)
        with gridftp_server(grid, "-allow-anonymous", *account, *confined) as port:
            yield f"ftp://127.0.0.1:{port}", directory
