"""Alerts reach each recipient once, as text, and in whole entries."""

import email.policy
import json
import resource
import socketserver
import threading
from pathlib import Path

import pytest
from apprise import Apprise
from loopback import result_list
from markdown_it import MarkdownIt
from programs import harvest
from scheduling import Inbox, listing_job

from harvest.jobs.alerts import queue_listing
from harvest.jobs.attempts import News
from harvest.jobs.config import Job, JobOptions
from harvest.jobs.delivery import Notifier
from harvest.jobs.history import Alert, JobRecord
from harvest.jobs.recipients import messages_for, service_for


class Smtp(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb, answer = line[:4].upper(), b"250 ok"
            if verb == b"MAIL":
                recipients = []
            elif verb == b"RCPT" and (name := line.decode().partition("<")[2].partition("@")[0]) in self.server.refused:
                answer = b"550 no such mailbox"
            elif verb == b"RCPT":
                recipients.append(name)
            elif verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                data = b"".join(iter(self.rfile.readline, b".\r\n"))
                for name in recipients:
                    self.server.mail.setdefault(name, []).append(
                        email.message_from_bytes(data, policy=email.policy.default)
                    )
            self.wfile.write(answer + b"\r\n")


@pytest.fixture
def smtp():
    with socketserver.TCPServer(("127.0.0.1", 0), Smtp) as server:
        server.mail, server.refused = {}, set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def job_for(url):
    return Job(Path("a.ini"), options=JobOptions(notify=url, notify_on=("new",)))


def alert_of(entries):
    queue_listing(job_for("any"), record := JobRecord(), "new", "hit", News(len(entries), entries))
    return record.alerts[0]


@pytest.mark.parametrize("recipients", ["to=ann@a.test,bob@a.test", "to=bob@a.test&cc=ann@a.test"])
def test_a_refused_mailbox_holds_up_no_other(smtp, recipients):
    job = job_for(f"mailto://127.0.0.1:{smtp.server_address[1]}?from=harvest@a.test&{recipients}")
    record, smtp.refused = JobRecord(), {"ann"}
    for title in ("one", "two"):
        record.alerts.append(Alert("new", title, "<b>Figs</b> & crème", id=title))
        assert Notifier().deliver(job, record) == ["notify: target 1 (mailto) did not answer, or refused it"]
    assert list(smtp.mail) == ["bob"] and len(smtp.mail["bob"]) == 2
    smtp.refused = set()
    assert Notifier().deliver(job, record) == [] == record.alerts
    assert [[mail["Subject"] for mail in box] for box in smtp.mail.values()] == [["one", "two"]] * 2
    assert smtp.mail["ann"][0].get_body().get_content_type() == "text/plain"
    assert smtp.mail["ann"][0].get_body().get_content().strip() == "<b>Figs</b> & crème"


def test_a_refused_channel_holds_up_no_other(serve):
    posts, closed = [], {"first"}

    def receive(asked):
        if (post := json.loads(asked.body))["channel"] in closed:
            return 403, {}, ""
        posts.append((post["channel"], post["text"].split()[0]))
        return "{}"

    job = job_for(serve({"*": receive}).url.replace("http", "mmost") + "/token?channels=first,second")
    record = JobRecord(alerts=[Alert("new", title, "Figs", id=title) for title in ("one", "two")])
    assert Notifier().deliver(job, record) and Notifier().deliver(job, record)
    closed.clear()
    assert Notifier().deliver(job, record) == []
    assert posts == [("second", "one"), ("second", "two"), ("first", "one"), ("first", "two")]


@pytest.mark.parametrize("url", [f"discord://{'1' * 24}/{'a' * 64}", "mmost://127.0.0.1/a", f"zulip://b@o/{'a' * 32}"])
def test_a_sites_text_is_no_markdown(url):
    titles = ["[click](http://x.test/) @**all**", "`a` *b* `", "# Big", "1. x", "<b>@ann</b>", "Plain figs."]
    alert = alert_of([[title, "http://a.test/a_b?[x](y)=@all", "[-old-] {+new+}"] for title in titles])
    ((_, body),) = messages_for(service_for(url), alert.title, alert.body)
    blocks = MarkdownIt().parse(body)
    kinds = {token.type for block in blocks for token in block.children or [block]}
    assert kinds == {"paragraph_open", "paragraph_close", "text", "softbreak", "code_inline"}
    assert "@**" not in body and "@a" not in body and "\nPlain figs.\nhttp://a.test/a_b?" in body


def test_a_long_alert_is_split_between_entries():
    alert = alert_of([[f"Figs & pears {'ripe ' * 50}{n}", f"http://a.test/{'x' * 150}/{n}"] for n in range(20)])
    messages = messages_for(service := service_for("tgram://123456789:abcdefg_hijklmnop/1"), alert.title, alert.body)
    assert "\n\n".join(body for _, body in messages) == alert.body
    assert len(messages) > 2 and messages[0][0].endswith(f"(1/{len(messages)})")
    sent = []
    service.send = lambda body, **_: sent.append(body) or True
    for title, body in messages:
        Apprise(service).notify(body, title, body_format="text")
    assert len(sent) == len(messages)


def test_a_full_disk_gives_one_alert_and_repeats_none(serve):
    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    site, inbox = serve({"/": result_list([1])}), Inbox(serve)
    listing_job("news", site.url, f"notify = {inbox.url}\nnotify_on = new failure recovery")
    inbox.is_up = False
    harvest("run")
    inbox.is_up = True
    for arguments in ([], ["news"], []):
        assert "cannot write" in harvest("run", *arguments, status=1, preexec_fn=fill_the_disk).stderr
    assert inbox.titles == ["news has 1 new hit", "news failed"] and "job.json" in inbox.messages[1]["message"]
    harvest("run", "news")
    assert inbox.titles[2:] == ["news has recovered"] and not list(Path("jobs/news").glob("*sent*"))
