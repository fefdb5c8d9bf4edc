import gc
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest

from conftest import ROOT, WIKI
from kb_adapter import Passage
from logs import DAY, SOUND, WRONG, entry, logged
from proxies import wait_until
from quco import QuCoError, Report
from quco.log import file, storing, writer
from quco.log.file import limits_of, opened
from quco.log.writer import VerdictLog

CHILD = f"""
import sys
sys.path.insert(0, {str(ROOT / "tests")!r})
from logs import *
log = VerdictLog("log.db")
"""


def query(sql):
    with closing(sqlite3.connect("log.db", isolation_level=None)) as db:
        return db.execute(sql).fetchall()


def answers():
    return query("SELECT count(*) FROM answers")[0][0]


def on_disk():
    return b"".join(path.read_bytes() for path in Path().glob("log.db*"))


def child(code):
    return subprocess.Popen([sys.executable, "-c", CHILD + code], stdout=subprocess.PIPE, text=True)


def test_the_file_and_its_journal_are_the_owners_alone():
    mask = os.umask(0)
    try:
        log = logged(entry())
        with closing(sqlite3.connect("log.db")) as reader:
            reader.execute("SELECT * FROM answers")
            log.add(entry())
            log.flush()
            modes = {path.name: path.stat().st_mode & 0o777 for path in Path().glob("log.db*")}
    finally:
        os.umask(mask)
    assert modes == {"log.db": 0o600, "log.db-wal": 0o600, "log.db-shm": 0o600}


@pytest.mark.parametrize("kind", ["text", "one byte", "another database", "newer"])
def test_a_file_that_is_no_log_of_this_format_is_refused_and_untouched(kind, quco):
    path, message = Path("log.db"), "log.db: not a verdict log"
    if kind == "newer":
        file.prepare(path)
        query("PRAGMA user_version = 3")
        message = "format version 3"
    elif kind == "another database":
        query("CREATE TABLE orders (id)")
    else:
        path.write_text("x" if kind == "one byte" else "My notes.\n" * 100)
    path.chmod(0o644)
    before = on_disk()
    with pytest.raises(QuCoError, match=message):
        VerdictLog(path)
    status, _, errors = quco("report", path)
    assert (status, message in errors) == (2, True)
    assert (on_disk(), path.stat().st_mode & 0o777) == (before, 0o644)


@pytest.mark.parametrize("path", ["folder", "file/log.db"])
def test_a_place_where_no_log_can_be_made_is_refused(path):
    Path("folder").mkdir()
    Path("file").touch()
    with pytest.raises(QuCoError, match=path):
        VerdictLog(path)


def test_processes_share_a_new_file_and_lose_nothing_at_their_exit():
    code = "for _ in range(1000): log.add(entry(time=time.time() // 100 * 100))"
    assert [process.wait() for process in [child(code), child(code)]] == [0, 0]
    assert (answers(), query("SELECT count(DISTINCT moment) FROM sentences")) == (2000, [(2000,)])


def test_a_kill_leaves_whole_records():
    code = """
while True:
    for _ in range(500): log.add(entry(f"{SOUND} {WRONG}"))
    log.flush()
    print(flush=True)"""
    with child(code) as process:
        process.stdout.readline()
        with closing(sqlite3.connect("log.db", timeout=0, isolation_level=None)) as probe:

            def is_writing():
                try:
                    probe.executescript("BEGIN IMMEDIATE; ROLLBACK")
                except sqlite3.OperationalError:
                    return True

            wait_until(is_writing)
        process.kill()
    kept = answers()
    assert query("PRAGMA integrity_check") == [("ok",)]
    assert kept >= 500
    assert query("SELECT count(*) FROM sentences") == [(2 * kept,)]
    logged(entry())
    assert answers() == kept + 1


def test_a_full_disk_loses_records_and_the_file_learns_how_many():
    code = """
import resource
counts = []
log.on_lost = counts.append
log.add(entry()); log.flush()
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, -1))
for _ in range(7): log.add(entry())
log.flush()
print(log.lost, sum(counts))
resource.setrlimit(resource.RLIMIT_FSIZE, (-1, -1))"""
    assert child(code).communicate()[0] == "7 7\n"
    assert (answers(), query("SELECT sum(count) FROM losses")) == (1, [(7,)])


def test_a_locked_file_is_waited_for_within_the_bounds_of_memory(monkeypatch):
    monkeypatch.setattr(file, "_LOCK_SECONDS", 0.01)
    monkeypatch.setattr(writer, "MAX_WAITING_BYTES", 350_000)
    log, large = logged(entry()), entry(documents=[Passage(text="x" * 100_000)])
    log.on_lost = lambda count: 1 / 0
    with closing(sqlite3.connect("log.db")) as other:
        other.execute("BEGIN IMMEDIATE")
        for _ in range(5):
            log.add(large)
        assert (log.flush(0.3), log.lost) == (False, 2)
    assert log.flush(60)
    assert (answers(), query("SELECT sum(count) FROM losses")) == (4, [(2,)])


def test_short_lived_logs_leave_no_threads_and_no_entries_behind():
    log = logged()
    threads = threading.active_count()
    for _ in range(40):
        VerdictLog("log.db").add(entry())
    gc.collect()
    assert threading.active_count() <= threads
    assert (log.flush(60), wait_until(lambda: answers() == 40)) == (True, True)


def test_a_forked_worker_writes_its_own_entries_and_not_its_parents():
    code = """
import os
log.add(entry(id="parent"))
if os.fork(): os.wait()
else: log.add(entry(id="child"))"""
    assert child(code).wait() == 0
    assert query("SELECT id FROM answers ORDER BY 1") == [("child",), ("parent",)]


def test_a_log_that_is_moved_away_is_begun_again():
    log = logged(entry(), entry())
    Path("log.db").rename("old.db")
    log.add(entry())
    assert (log.flush(60), answers(), log.lost) == (True, 1, 0)


def test_an_idle_log_removes_expired_text_from_the_disk(monkeypatch):
    monkeypatch.setattr(writer, "SWEEP_SECONDS", 0.05)
    now = time.time()
    _alive = logged(
        entry(question="Is Zanzibar secret?", time=now - 0.9 * DAY),
        entry(question="Is Timbuktu secret?"),
        days=1,
    )
    with closing(sqlite3.connect("log.db")) as reader:  # it keeps the journal in being
        assert reader.execute("SELECT count(*) FROM answers").fetchall() == [(2,)]
        monkeypatch.setattr(storing, "_now", lambda: round((now + 0.5 * DAY) * file.SECOND))
        wait_until(lambda: answers() == 1)
        wait_until(lambda: not Path("log.db-wal").stat().st_size)
    assert (b"Zanzibar" in on_disk(), b"Timbuktu" in on_disk()) == (False, True)


def test_no_copy_of_expired_text_stays_on_pages_that_are_still_in_use():
    def secret(n):
        text = f"secret{n}x " * random.Random(n).choice([1, 3, 8, 20, 60])
        sentence = {"text": text, "start": 0, "end": len(text), "status": "unsupported"}
        report = Report(text=text, sentences=[sentence])
        return entry(report=report, question=text, time=now - (600 - n) * DAY, no_answer="secret")

    now, order = time.time(), sorted(range(600), key=lambda n: n + random.Random(n).random() * 9)
    logged(*map(secret, order))
    for first in range(1, 600, 11):
        logged(days=600.5 - first)
        assert min(map(int, re.findall(rb"secret(\d+)x", on_disk()))) == first


def test_a_full_log_gives_up_its_oldest_records():
    documents = [Passage(text="x" * 20_000)]
    logged(*(entry(id=str(n), documents=documents) for n in range(150)), max_mb=1)
    kept = [int(name) for (name,) in query("SELECT id FROM answers ORDER BY moment")]
    assert 800_000 < len(on_disk()) <= 1_000_000
    assert kept == list(range(150 - len(kept), 150))


def test_any_text_can_be_logged():
    log = logged(entry(f"{SOUND} {WRONG}", key="\ud800", model="a\0b", id="'); DROP TABLE marks"))
    assert (log.lost, query("SELECT model FROM answers")) == (0, [("a\ufffdb",)])


def days_and_answers():
    with opened(Path("log.db")) as db:
        return limits_of(db)[0], db.execute("SELECT count(*) FROM answers").fetchone()[0]


def test_retention_belongs_to_the_file(quco):
    logged(entry(time=time.time() - 100 * DAY), days=365)
    quco("check", "Hello.", "--kb", WIKI, "--judge", "none", "--verdict-log", "log.db")
    logged(days=None)
    assert days_and_answers() == (365, 2)
    logged(days=50)
    assert days_and_answers() == (50, 1)


def test_a_log_of_format_1_loses_nothing_to_a_writer_that_sets_no_limit():
    shutil.copyfile(ROOT / "tests" / "formats" / "verdicts-1.db", "log.db")
    with opened(Path("log.db")) as db:
        (answers,) = db.execute("SELECT count(*) FROM answers").fetchone()
        db.execute("UPDATE answers SET moment = moment - ?", [400 * DAY * 10**6])
    logged(entry(), days=None)
    days, kept = days_and_answers()
    assert (days > 400, kept) == (True, answers + 1)
