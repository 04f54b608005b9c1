import os

from tests.gridce.admin.jobs import LONG, USER, ask, submit, wait_until
from tests.waiting import eventually


def test_a_ban_refuses_that_person_and_cancels_only_their_jobs(service):
    theirs, others = submit(service, LONG), submit(service, LONG, token=True)
    wait_until(service, theirs, "running")
    mask = os.umask(0o077)
    try:
        said = service.gridce("ban", USER.lower(), "--cancel", "--reason", "lost key").stdout
    finally:
        os.umask(mask)
    assert "1 unfinished job will be cancelled" in said
    eventually(lambda: "is banned" in ask(service, "jobs").get("message", ""))
    wait_until(service, theirs, "cancelled")
    assert service.gridce.json("trace", others["id"])["request"] is None

    service.gridce("unban", USER)
    [job] = eventually(lambda: ask(service, "jobs").get("jobs"))
    assert "banned" in job["reason"]
    assert "lost key" not in job["reason"]


def test_an_attribute_can_be_banned_while_the_service_is_down(service):
    job = submit(service, LONG)
    service.stop()
    assert "once the service runs" in service.gridce("ban", "/testvo/*", "--cancel").stdout
    wait_until(service.start(), job, "cancelled")


def test_the_list_has_both_files_with_their_reasons(gridce):
    central = gridce.directory / "central"
    central.write_bytes(b'\xef\xbb\xbf# from the VO\r\n\r\n"/O=Bad/*" # leaked\r\n')
    gridce.configure(identity={"ban_file": str(central)})
    gridce("ban", "/O=Bad/CN=Bob", "--reason", 'said "hi"\nlocal:1 # twice')
    assert "already" in gridce("ban", "/O=Bad/CN=Bob").stdout
    assert [(each["who"], each["reason"]) for each in gridce.json("ban", "--list")] == [
        ("/O=Bad/CN=Bob", 'said "hi"\\nlocal:1 # twice'),
        ("/O=Bad/*", "leaked"),
    ]
    assert f"{central} lists /O=Bad/*" in gridce("unban", "/O=Bad/CN=Bob", status=2).stderr


def test_mistakes_are_named(gridce):
    assert "names nobody" in gridce("ban", "bob", status=2).stderr
    assert "either WHO" in gridce("ban", status=2).stderr
    assert "is not banned" in gridce("unban", "local:7", status=2).stderr
    assert not (gridce.home / "bans").exists()
