import pwd

import pytest

from tests.jobmanager.identity.site import ACCOUNTS, Site


@pytest.fixture
def site(tmp_path, monkeypatch):
    """Its accounts stand in for the host's. Their only group is that of id 0."""
    entries = [
        pwd.struct_passwd((name, "x", uid, 0, "", "/", "")) for name, uid in ACCOUNTS.items()
    ]
    monkeypatch.setattr(pwd, "getpwnam", {each.pw_name: each for each in entries}.__getitem__)
    monkeypatch.setattr(pwd, "getpwuid", {each.pw_uid: each for each in entries[::-1]}.__getitem__)
    return Site(tmp_path)
